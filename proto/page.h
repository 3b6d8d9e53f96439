/* The page: a sealed memfd in which one rank shows its streams and draws to the daemon. Only the
 * rank writes it, and it reads nothing back that decides a value. The file is sparse, so it costs
 * only what has been written. Numbers are in the host's byte order.
 *
 * Digests cover what must agree between ranks that share a key, and between runs: each draw's
 * offset, kind, dtype, parameters and global shape. With rows no shape enters, since batch size and
 * padding differ. A draw enters only when it is *new*: past the stream's latest new draw, or more
 * than PAGE_REPLAY_STEPS steps before it (a rewind). So backward passes, recomputes, further
 * micro-batches and further boxes of a shard change no digest. A draw's step is its offset divided
 * by 2^24, whether the offset was taken or given. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#include "proto/limits.h"

#define PAGE_MAGIC UINT64_C(0x6567617064656573) /* "seedpage" */

enum {
    PAGE_VERSION = 1,
    PAGE_STEP_SHIFT = 24,
    PAGE_REPLAY_STEPS = 64,
    PAGE_DIMS = 8,
    PAGE_RECENT_DRAWS = 2048,

    PAGE_LAST_LAP = (1 << 13) - 1,

    /* No mark is left out until there are PAGE_EXACT_MARKS. Each further PAGE_SPARSE_MARKS begin
     * only at every 4th step, then at every 16th, and so on. */
    PAGE_EXACT_MARKS = 1 << 18,
    PAGE_SPARSE_MARKS = 1 << 16,
    PAGE_MARKS = 1 << 20,

    /* Row spans past the exact ones only say in which steps there were rows. */
    PAGE_EXACT_ROW_SPANS = 7168,
    PAGE_ROW_SPANS = 8192
};

/* Where a stream stood after a new draw. Two histories of one key are compared at points with the
 * same place and count: a differing `step_digest` puts a difference inside that step, and `past`
 * speaks for steps that have no mark. Fewer draws in a step that has ended are a difference too.
 * Anything else is merely behind. */
struct page_point {
    uint64_t offset;      /* of that draw */
    uint64_t step_digest; /* of the new draws in its step so far; the step's number is not in it */
    uint64_t past;        /* the sum of page_steps_digest over all earlier steps */
    uint32_t count;       /* of new draws in the step so far; 0 before the stream's first */
    uint32_t stream : 18; /* index into `streams` */
    uint32_t lap : 13;    /* rewinds so far, up to PAGE_LAST_LAP */
    uint32_t rowless : 1; /* one of the step's new draws had no rows */
};

/* Training repeats itself, so one mark usually covers a stream's whole run. */
struct page_mark {
    struct page_point point;
    uint64_t steps; /* that ended just like the point's, from it on; 0 for a point inside a step */
};

/* Orders the steps of a stream, also across rewinds. */
static inline uint64_t page_place(uint32_t lap, uint64_t offset) {
    return (uint64_t)lap << (64 - PAGE_STEP_SHIFT) | offset >> PAGE_STEP_SHIFT;
}

static inline uint64_t page_step_of(uint64_t place) {
    return place & UINT64_MAX >> PAGE_STEP_SHIFT;
}

/* What `steps` like steps from `place` on add to `past`. A step's weight is the difference of two
 * hashes, so a span's weight takes no loop. */
static inline uint64_t page_steps_digest(uint64_t step_digest, uint64_t place, uint64_t steps) {
    return step_digest * (XXH3_64bits(&(uint64_t){place + steps}, sizeof place) -
                          XXH3_64bits(&place, sizeof place));
}

/* The lowest and highest row that a rank drew for, in each of `steps` steps, from streams that vary
 * over nothing. Unlike a digest, the two merge over any ranks, micro-batches and recomputes.
 * Fillers are left out, so `lowest` may be above `highest`. */
struct page_row_span {
    uint64_t step, steps;
    uint64_t lowest, highest; /* in the first step */
    uint64_t stride;          /* what each further step adds to both */
};

#define PAGE_ROWS_UNKNOWN UINT64_MAX /* as `highest` */

enum {
    PAGE_DEVICE_HOST = -1 /* any other device is a GPU's index */
};

struct page_draw {
    struct page_point point; /* the stream's, after this draw */
    uint64_t serial;         /* 1 for the rank's first draw; 0 in a record that holds none */
    uint64_t offset;         /* only an addend, if the GPU reads the offset */
    int32_t device;
    uint8_t kind, dtype, ndim;
    uint8_t is_new;           /* `point` is this draw's own */
    int64_t shape[PAGE_DIMS]; /* the global one, if it is a shard; only `ndim` entries count */
    uint64_t check;           /* page_draw_check */
};

/* `key`, and `varies` before the stream is opened, change only because a job loads saved state. */
struct page_stream {
    uint32_t name_at; /* index into `names`; no NUL follows */
    uint16_t name_bytes;
    uint16_t varies; /* bit i: it varies over axis i of the mesh */
    uint64_t key[2];
    uint64_t offset; /* that the next advancing draw takes */
    uint64_t reach;  /* above every offset that was taken or drawn at */
    uint64_t draws;
    uint32_t latest_span; /* index into `marks`; a hint, since the mark may be another's */
    uint32_t undigested;  /* nonzero after a draw at a GPU's offset, or with an earlier key */
    uint64_t unused;
    struct page_draw last;
};

/* The counts grow only after what they count has been written. */
struct page_header {
    uint64_t magic;
    uint32_t version;
    int32_t device; /* of the latest draw */
    uint64_t step;  /* of the latest seek or new draw */
    uint64_t draws;
    uint32_t stream_count;
    uint32_t mark_count;
    uint64_t offsets_lost; /* it replaced a rank whose offsets nobody knew */
    uint64_t row_span_count;
    struct page_row_span open_rows; /* of one step, or of none; it joins `row_spans` when it ends */
    uint64_t unused[4];
};

struct page {
    struct page_header header;
    struct page_draw recent[PAGE_RECENT_DRAWS]; /* at serial % PAGE_RECENT_DRAWS */
    struct page_stream streams[LIMIT_STREAMS];

    /* Appended in time order: spans of ended steps, and four points for each doubling of the count
     * from 256 on, for streams that never seek. A stream's open step is in its `last.point`. */
    struct page_mark marks[PAGE_MARKS];
    struct page_row_span row_spans[PAGE_ROW_SPANS]; /* in time order */
    char names[LIMIT_STREAM_NAME_BYTES];
};

static inline uint64_t page_word(const void *record, size_t at) {
    uint64_t word;
    memcpy(&word, (const char *)record + at, sizeof word);
    return word;
}

static inline uint64_t page_check_add(uint64_t check, uint64_t word) {
    return check * 3 + word;
}

/* Folds in one more axis of a shape, starting from 0. */
static inline uint64_t page_shape_add(uint64_t hash, int64_t extent) {
    return (hash + (uint64_t)extent + 1) * UINT64_C(0x9e3779b185ebca87);
}

/* Tells a whole record from one that is being written, or whose writer was killed midway. Unlike a
 * sequence lock it cannot starve the reader of a rank that draws without pause. */
static inline uint64_t page_draw_check(const struct page_draw *draw) {
    uint64_t check = 0;
    for (int axis = 0; axis < draw->ndim; axis++)
        check = page_shape_add(check, draw->shape[axis]);
    for (size_t at = 0; at < offsetof(struct page_draw, shape); at += sizeof check)
        check = page_check_add(check, page_word(draw, at));
    return check;
}
