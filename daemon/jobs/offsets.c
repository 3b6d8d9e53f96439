#include "daemon/jobs/offsets.h"

#include <stdlib.h>
#include <sys/param.h>

#include "daemon/jobs/archive.h"
#include "daemon/jobs/state_store.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/page_reader.h"
#include "proto/saved_job.h"

enum {
    PIECE_STREAMS = 4096
};

struct reading {
    Wire__Offsets *offsets;
    size_t name_bytes;
};

static seedd_status add_stream(const struct page_stream *stream, char *name, void *context) {
    struct reading *reading = context;
    reading->name_bytes += stream->name_bytes;
    if (reading->name_bytes > LIMIT_KEPT_NAME_BYTES)
        return FAIL(
            SEEDD_ERROR_LIMIT,
            "the daemon reads the offsets only of a rank whose stream names have at most %d "
            "bytes in all",
            LIMIT_KEPT_NAME_BYTES);
    Wire__Offset offset = WIRE__OFFSET__INIT;
    offset.stream = name;
    offset.varies = stream->varies;
    offset.next = stream->offset;
    offset.reach = MAX(stream->reach, stream->offset);
    offset.dormant = true;
    return offset.reach > 0 ? offsets_append(reading->offsets, &offset) : SEEDD_OK;
}

static seedd_status read_streams(int page, uint32_t first, uint32_t end, struct reading *reading) {
    TRY(offsets_create(end - first, &reading->offsets));
    return page_visit_streams(page, first, end, add_stream, reading);
}

/* Packed messages that follow each other read as one, with their lists joined. */
static seedd_status append_packed(struct offsets_progress *progress, const Wire__Offsets *offsets) {
    uint8_t *grown =
        realloc(progress->packed, progress->bytes + wire__offsets__get_packed_size(offsets) + 1);
    if (!grown)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a rank's offsets");
    progress->packed = grown;
    progress->bytes += wire__offsets__pack(offsets, grown + progress->bytes);
    return SEEDD_OK;
}

static seedd_status keep_piece(uint64_t run, const struct rank *rank,
                               struct offsets_progress *progress) {
    struct page_header header;
    TRY(page_read_header(rank->page, &header));
    /* A rank that outlives the daemon goes on drawing. */
    progress->done = header.offsets_lost || rank->state == WIRE__RANK_STATE__RANK_UNKNOWN;
    if (progress->done)
        return SEEDD_OK;
    uint32_t first = MIN(progress->streams, header.stream_count);
    progress->streams = MIN(first + PIECE_STREAMS, header.stream_count);
    struct reading reading = {.name_bytes = progress->name_bytes};
    seedd_status status = read_streams(rank->page, first, progress->streams, &reading);
    if (status == SEEDD_OK)
        status = append_packed(progress, reading.offsets);
    message_free(reading.offsets);
    TRY(status);
    progress->name_bytes = reading.name_bytes;
    progress->done = progress->streams == header.stream_count;
    return progress->done ? store_save_offsets(run, rank->number, progress->packed, progress->bytes)
                          : SEEDD_OK;
}

seedd_status offsets_keep_piece(uint64_t run, const struct rank *rank,
                                struct offsets_progress *progress) {
    seedd_status status = keep_piece(run, rank, progress);
    if (status != SEEDD_OK || progress->done) {
        free(progress->packed);
        *progress = (struct offsets_progress){.done = true};
    }
    return status;
}

seedd_status offsets_find(uint64_t run, int32_t number, const struct rank *rank,
                          Wire__Offsets **offsets) {
    if (!rank || rank->page < 0) {
        archive_settle_offsets(run, number);
        return store_find_offsets(run, number, offsets);
    }
    struct page_header header;
    *offsets = nullptr;
    TRY(page_read_header(rank->page, &header));
    if (header.offsets_lost)
        return SEEDD_OK;
    struct reading reading = {};
    seedd_status status = read_streams(rank->page, 0, header.stream_count, &reading);
    *offsets = reading.offsets;
    return status;
}
