/* Writes a rank's page. The caller keeps two threads from recording at once, and two from adding
 * streams at once. */
#pragma once

#include "client/draw/request.h"
#include "kernels/key.h"
#include "proto/page.h"

/* Whatever indexes the page is kept outside it, since its descriptor is handed out. */
struct recorder {
    struct page *page; /* NULL once closed */
    int fd;
    uint32_t mark_count;
    uint64_t draws;
    uint32_t row_span_count;
    /* Every layer draws for the same batch, whose ids are then read only once. */
    struct noted_batch {
        uint64_t step, count, first_id, last_id;
    } batch;
};

seedd_status recorder_open(struct recorder *recorder);
void recorder_close(struct recorder *recorder);

/* Shows stream `index`, the next one, with its name at `name_at` in the page's names. */
void recorder_add_stream(struct recorder *recorder, uint32_t index, uint32_t name_at,
                         const char *name, unsigned varies, struct stream_key key);

/* `point` is the stream's, and moves if the draw is new. */
void recorder_draw(struct recorder *recorder, struct page_point *point,
                   const struct draw_request *request, uint64_t offset);

/* Offsets taken for later draws, or for a kernel that is not seedd's. */
void recorder_advance(struct recorder *recorder, const struct page_point *point, uint64_t first,
                      uint64_t count);
