#include "daemon/jobs/offsets.h"

#include <sys/param.h>

#include "daemon/jobs/state_store.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/page_reader.h"
#include "proto/saved_job.h"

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

static seedd_status read_page(int page, Wire__Offsets **offsets) {
    struct page_header header;
    *offsets = NULL;
    TRY(page_read_header(page, &header));
    if (header.offsets_lost)
        return SEEDD_OK;
    TRY(offsets_create(header.stream_count, offsets));
    return page_visit_streams(page, &header, add_stream, &(struct reading){*offsets, 0});
}

seedd_status offsets_keep(const struct rank *rank) {
    /* A rank that outlives the daemon goes on drawing. */
    if (rank->page < 0 || rank->state == WIRE__RANK_STATE__RANK_UNKNOWN)
        return SEEDD_OK;
    Wire__Offsets *offsets;
    seedd_status status = read_page(rank->page, &offsets);
    if (status == SEEDD_OK && offsets)
        status = store_save_offsets(rank->run->record->number, rank->number, offsets);
    message_free(offsets);
    return status;
}

seedd_status offsets_find(uint64_t run, int32_t number, const struct rank *rank,
                          Wire__Offsets **offsets) {
    return rank && rank->page >= 0 ? read_page(rank->page, offsets)
                                   : store_find_offsets(run, number, offsets);
}
