#include "daemon/jobs/trace.h"

#include <stdio.h>

#include "daemon/jobs/activity.h"
#include "proto/error.h"
#include "proto/page_reader.h"

/* Parts number the streams from 0, and then the marks from FIRST_MARK_PART. */
enum {
    FIRST_MARK_PART = LIMIT_STREAMS,
    PIECE_STREAMS = 512,
    PIECE_NAME_BYTES = 32 << 10,
    PIECE_MARKS = 2048,
    PIECE_POINTS = PAGE_RECENT_DRAWS + PIECE_MARKS
};

struct drawn_point {
    Wire__Point point;
    Wire__Draw draw;
};

static struct {
    Wire__Trace trace;
    char fault[LIMIT_MESSAGE_BYTES];

    struct piece_stream {
        struct page_stream read;
        Wire__TracedStream stream;
        struct drawn_point last;
    } streams[PIECE_STREAMS];
    Wire__TracedStream *stream_list[PIECE_STREAMS];
    char names[PIECE_NAME_BYTES + LIMIT_NAME_BYTES + 1];

    struct page_draw recent[PAGE_RECENT_DRAWS];
    struct page_mark marks[PIECE_MARKS];
    struct drawn_point points[PIECE_POINTS];
    Wire__Point *point_list[PIECE_POINTS];

    struct page_row_span read_rows[PAGE_ROW_SPANS + 1];
    Wire__RowSpan rows[PAGE_ROW_SPANS + 1], *row_list[PAGE_ROW_SPANS + 1];
} piece;

static Wire__Point *describe_point(const struct page_point *point, uint64_t steps,
                                   struct page_draw *draw, struct drawn_point *into) {
    Wire__Point *described = &into->point;
    wire__point__init(described);
    described->stream = point->stream;
    described->lap = point->lap;
    described->offset = point->offset;
    described->count = point->count;
    described->step_digest = point->step_digest;
    described->past = point->past;
    described->rowless = point->rowless;
    described->steps = steps;
    if (draw && draw->is_new) {
        into->draw = activity_describe_draw(draw);
        described->draw = &into->draw;
    }
    return described;
}

static void add_point(const struct page_point *point, uint64_t steps, struct page_draw *draw) {
    size_t at = piece.trace.n_points++;
    piece.point_list[at] = describe_point(point, steps, draw, &piece.points[at]);
}

static seedd_status add_recent(int page, const struct page_header *header) {
    size_t count;
    TRY(page_read_recent(page, header, piece.recent, &count));
    for (struct page_draw *draw = piece.recent; draw < piece.recent + count; draw++) {
        if (draw->is_new)
            add_point(&draw->point, 0, draw);
    }
    return SEEDD_OK;
}

static seedd_status add_rows(int page, const struct page_header *header) {
    size_t count;
    TRY(page_read_rows(page, header, piece.read_rows, &count));
    for (size_t at = 0; at < count; at++) {
        const struct page_row_span *read = &piece.read_rows[at];
        Wire__RowSpan *span = piece.row_list[at] = &piece.rows[at];
        wire__row_span__init(span);
        span->step = read->step;
        span->steps = read->steps;
        span->lowest = read->lowest;
        span->highest = read->highest;
        span->stride = read->stride;
    }
    piece.trace.step = header->step;
    piece.trace.rows = piece.row_list;
    piece.trace.n_rows = count;
    return SEEDD_OK;
}

static seedd_status add_stream(int page, uint32_t index, char *name) {
    struct piece_stream *into = &piece.streams[piece.trace.n_streams];
    TRY(page_read_stream(page, index, &into->read, name));
    struct page_draw *last = &into->read.last;
    Wire__TracedStream *stream = &into->stream;
    wire__traced_stream__init(stream);
    stream->name = name;
    stream->varies = into->read.varies;
    stream->key_low = into->read.key[0];
    stream->key_high = into->read.key[1];
    stream->undigested = into->read.undigested || last->point.lap == PAGE_LAST_LAP ||
                         (into->read.draws > 0 && last->point.count == 0);
    if (last->point.count > 0)
        stream->point = describe_point(&last->point, 0, last, &into->last);
    piece.stream_list[piece.trace.n_streams++] = stream;
    return SEEDD_OK;
}

static seedd_status add_marks(int page, uint64_t first) {
    /* Read after the streams, it counts the marks of every step before theirs. */
    struct page_header header;
    TRY(page_read_header(page, &header));
    if (first >= header.mark_count)
        return SEEDD_OK;
    uint32_t count = header.mark_count - (uint32_t)first;
    if (count > PIECE_MARKS) {
        count = PIECE_MARKS;
        piece.trace.next_part = FIRST_MARK_PART + first + count;
    }
    TRY(page_read_marks(page, &header, (uint32_t)first, count, piece.marks));
    for (uint32_t at = 0; at < count; at++)
        add_point(&piece.marks[at].point, piece.marks[at].steps, nullptr);
    return SEEDD_OK;
}

static seedd_status read_piece(int page, uint64_t part) {
    if (part >= FIRST_MARK_PART)
        return add_marks(page, part - FIRST_MARK_PART);
    struct page_header header;
    TRY(page_read_header(page, &header));
    if (part == 0) {
        TRY(add_rows(page, &header));
        TRY(add_recent(page, &header));
    }
    char *name = piece.names;
    for (uint32_t index = (uint32_t)part; index < header.stream_count; index++) {
        if (piece.trace.n_streams == PIECE_STREAMS || name > piece.names + PIECE_NAME_BYTES) {
            piece.trace.next_part = index;
            return SEEDD_OK;
        }
        TRY(add_stream(page, index, name));
        name += strlen(name) + 1;
    }
    return add_marks(page, 0);
}

Wire__Trace *rank_trace(const struct rank *rank, uint64_t part) {
    Wire__Trace *trace = &piece.trace;
    wire__trace__init(trace);
    trace->rank = rank->number;
    trace->state = rank->state;
    trace->replaced = rank->replaced;
    trace->part = part;
    trace->streams = piece.stream_list;
    trace->points = piece.point_list;
    if (read_piece(rank->page, part) != SEEDD_OK) {
        snprintf(piece.fault, sizeof piece.fault, "%s", seedd_error_message());
        trace->fault = piece.fault;
        trace->next_part = 0;
    }
    return trace;
}
