#include "daemon/jobs/activity.h"

#include <stdio.h>
#include <time.h>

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
    char fault[LIMIT_MESSAGE_BYTES];
    Wire__Stream *list[LIMIT_REPORTED_STREAMS];
    struct stream_summary latest, streams[LIMIT_REPORTED_STREAMS];
} summary;

Wire__Draw activity_describe_draw(struct page_draw *draw) {
    Wire__Draw described = WIRE__DRAW__INIT;
    described.kind = draw->kind;
    described.dtype = draw->dtype;
    described.shape = draw->shape;
    described.n_shape = draw->ndim;
    described.offset = draw->offset;
    described.serial = draw->serial;
    return described;
}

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

    const struct page_point *point = &last->point;
    stream->digest = point->past + page_steps_digest(point->step_digest,
                                                     page_place(point->lap, point->offset), 1);
    into->last_draw = activity_describe_draw(last);
    stream->last_draw = &into->last_draw;
    return SEEDD_OK;
}

static seedd_status read_page(int page, uint32_t listed, Wire__Activity *activity) {
    struct page_header header;
    TRY(page_read_header(page, &header));
    activity->device = header.device;
    activity->step = header.step;
    activity->draws = header.draws;
    activity->stream_count = header.stream_count;
    activity->streams = summary.list;
    for (uint32_t at = 0; at < header.stream_count && at < listed; at++) {
        TRY(read_stream(page, at, &summary.streams[at]));
        summary.list[activity->n_streams++] = &summary.streams[at].stream;
    }
    struct page_draw draw;
    TRY(page_read_latest(page, &header, &draw));
    if (draw.serial == 0)
        return SEEDD_OK;
    struct stream_summary *latest = &summary.latest;
    TRY(read_stream(page, draw.point.stream, latest));
    latest->read.last = draw;
    latest->last_draw = activity_describe_draw(&latest->read.last);
    latest->last_draw.stream = latest->name;
    activity->last_draw = &latest->last_draw;
    return SEEDD_OK;
}

Wire__Activity *activity_read(int page, uint32_t listed) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    wire__activity__init(&summary.activity);
    summary.activity.read_at_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    if (read_page(page, listed, &summary.activity) != SEEDD_OK) {
        snprintf(summary.fault, sizeof summary.fault, "%s", seedd_error_message());
        summary.activity.fault = summary.fault;
    }
    return &summary.activity;
}
