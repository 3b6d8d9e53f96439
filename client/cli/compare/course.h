/* Sorts a run's traces, from any number of nodes, into what each rank drew from each stream. */
#pragma once

#include <seedd/status.h>

#include "proto/page.h"
#include "proto/wire.pb-c.h"

/* How far a rank or a run got, over all its streams. */
struct extent {
    uint64_t resumed; /* its first step after step 0, which initialisation uses; or 0 */
    uint64_t last;
    bool finished; /* it closed its job */
};

/* One stream of one rank. It borrows from the traces. */
struct course {
    const Wire__TracedStream *stream;
    uint32_t index; /* among the rank's streams, which are in the order of opening */
    int32_t rank;
    int run; /* 0, or 1 for the second run of a diff */
    bool replaced;
    struct extent extent; /* of the rank */

    /* Both ascend. `open` is the latest point, unless its step has ended. */
    const Wire__Point **spans, **inside, *open;
    size_t span_count, inside_count;

    int party; /* which side of its stream's difference it is on, or NO_PARTY */
};

enum {
    NO_PARTY = -1,
    UNMATCHED_PARTY = 2 /* the other run has no rank with its key */
};

struct traced_rank {
    const Wire__Trace *first_piece; /* NULL if the rank is unread */
    struct extent extent;
};

struct traced_run {
    const Wire__Plan *plan;
    Wire__Trace **traces; /* in any order; courses_build sorts them */
    size_t trace_count;

    /* The rest is set by courses_build. */
    struct course *courses;
    size_t course_count;
    struct traced_rank *ranks; /* the whole world's */
    int32_t *unread;           /* ranks whose trace is absent, cut short or damaged */
    size_t unread_count;
    struct extent extent;
    const Wire__Point **points;
};

/* Release the run also after a failure. Its traces stay the caller's. */
seedd_status courses_build(struct traced_run *run, int index);
void courses_release(struct traced_run *run);

static inline uint64_t point_place(const Wire__Point *point) {
    return page_place(point->lap & PAGE_LAST_LAP, point->offset);
}

/* The place after the last step that the point covers. */
uint64_t point_end(const Wire__Point *point);

/* NULL if the stream has no digested draw. */
const Wire__Point *course_latest(const struct course *course);

#define COMPARE_NUMBERS(a, b) (((a) > (b)) - ((a) < (b)))
