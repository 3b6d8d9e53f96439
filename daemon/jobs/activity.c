#include "daemon/jobs/activity.h"

#include <stdio.h>

#include "proto/error.h"
#include "proto/page_reader.h"

struct stream_summary {
    Wire__Stream stream;
    Wire__Draw last_draw;
    struct page_stream read;
    char name[LIMIT_NAME_BYTES + 1];
};

static struct {
    Wire__Activity activity;
    Wire__Draw last_draw;
    char fault[LIMIT_MESSAGE_BYTES];
    Wire__Stream *list[LIMIT_REPORTED_STREAMS];
    /* The extra one is for the latest draw, if its stream is not listed. */
    struct stream_summary streams[LIMIT_REPORTED_STREAMS + 1];
    struct page_draw recent[PAGE_RECENT_DRAWS];
} summary;

static seedd_status read_stream(int page, uint32_t index, struct stream_summary *into) {
    TRY(page_read_stream(page, index, &into->read, into->name));
    struct page_draw *last = &into->read.last;
    Wire__Stream *stream = &into->stream;
    wire__stream__init(stream);
    stream->name = into->name;
    stream->varies = into->read.varies;
    stream->offset = into->read.offset;
    stream->draws = into->read.draws;
    if (last->serial == 0)
        return SEEDD_OK;

    Wire__Draw *draw = stream->last_draw = &into->last_draw;
    wire__draw__init(draw);
    stream->digest = last->point.digest;
    draw->kind = last->kind;
    draw->dtype = last->dtype;
    draw->shape = last->shape;
    draw->n_shape = last->ndim;
    draw->offset = last->offset;
    draw->serial = last->serial;
    if (!summary.activity.last_draw || draw->serial > summary.last_draw.serial) {
        summary.last_draw = *draw;
        summary.last_draw.stream = into->name;
        summary.activity.last_draw = &summary.last_draw;
    }
    return SEEDD_OK;
}

static seedd_status read_page(int page, Wire__Activity *activity) {
    struct page_header header;
    TRY(page_read_header(page, &header));
    activity->device = header.device;
    activity->step = header.step;
    activity->draws = header.draws;
    activity->stream_count = header.stream_count;
    activity->streams = summary.list;
    for (uint32_t at = 0; at < header.stream_count && at < LIMIT_REPORTED_STREAMS; at++) {
        TRY(read_stream(page, at, &summary.streams[at]));
        summary.list[activity->n_streams++] = &summary.streams[at].stream;
    }
    size_t count = 0;
    if (header.stream_count > LIMIT_REPORTED_STREAMS)
        TRY(page_read_recent(page, &header, summary.recent, &count));
    if (count == 0)
        return SEEDD_OK;
    return read_stream(page, summary.recent[count - 1].point.stream,
                       &summary.streams[LIMIT_REPORTED_STREAMS]);
}

Wire__Activity *activity_read(int page) {
    wire__activity__init(&summary.activity);
    if (read_page(page, &summary.activity) != SEEDD_OK) {
        snprintf(summary.fault, sizeof summary.fault, "%s", seedd_error_message());
        summary.activity.fault = summary.fault;
    }
    return &summary.activity;
}
