/* Collects runs of elements, however short, until they fill the vector units; then draws them. */
#pragma once

#include "kernels/cpu/backend.h"

enum {
    MOST_BYTES_PER_BLOCK = 64 /* eight mask words, as f64 */
};

struct batch {
    const struct draw_plan *plan;
    const struct backend *backend;
    transform_function *transform;
    struct draw_key key;
    struct place step; /* from an element of a run to the next */
    bool prefetching, streaming;
    struct streamed_copy unwritten; /* the last batch's results, still in staged_out */

    size_t elements;
    bool contiguous; /* they follow each other in memory */
    struct runs runs;
    /* For each run: bytes from the tensors' data, and elements. */
    int64_t out[BATCH_BLOCKS], in[BATCH_BLOCKS];
    uint32_t length[BATCH_BLOCKS];

    alignas(CACHE_LINE) uint32_t random[4 * (BATCH_BLOCKS + SPARE_BLOCKS)];
    alignas(CACHE_LINE) char staged_in[MOST_BYTES_PER_BLOCK * BATCH_BLOCKS + CACHE_LINE];
    alignas(CACHE_LINE) char staged_out[MOST_BYTES_PER_BLOCK * BATCH_BLOCKS + CACHE_LINE];
};

static inline struct place place_moved(struct place at, const struct place *step, int64_t times) {
    return (struct place){at.out + times * step->out, at.in + times * step->in,
                          at.index + (uint64_t)times * step->index,
                          at.sample + times * step->sample};
}

void batch_start(struct batch *batch, const struct draw_plan *plan, enum isa isa);

/* Draws what has been added so far. */
void batch_flush(struct batch *batch);

/* Flushes, and makes the results visible to other threads. */
void batch_finish(struct batch *batch);

/* Adds `count` runs of `length` elements, each `across` from the last. A run must fit an empty
 * batch with a block to spare. */
void batch_add_runs(struct batch *batch, struct place at, const struct place *across, int64_t count,
                    int64_t length);

static inline bool batch_continues_at(const struct batch *batch, const struct place *at) {
    return (at->out == batch->out[0] + (int64_t)batch->elements * batch->step.out) &
           (at->in == batch->in[0] + (int64_t)batch->elements * batch->step.in);
}

/* Adds one run of any length. */
static inline void batch_add(struct batch *batch, struct place at, uint64_t length) {
    struct runs *runs = &batch->runs;
    const int shift = runs->shift;
    const uint64_t row = plan_row(&batch->plan->rows, at.sample);
    while (length > 0) {
        uint64_t slot = (runs->blocks << shift) + (at.index & ((1U << shift) - 1));
        uint64_t room = ((uint64_t)BATCH_BLOCKS << shift) - slot;
        uint64_t taken = length < room ? length : room;
        size_t run = runs->count++;
        runs->index[run] = at.index;
        runs->row[run] = row;
        runs->slot[run] = (uint32_t)slot;
        runs->blocks = ((slot + taken - 1) >> shift) + 1;
        batch->out[run] = at.out;
        batch->in[run] = at.in;
        batch->length[run] = (uint32_t)taken;
        batch->contiguous &= batch_continues_at(batch, &at);
        batch->elements += taken;
        if (runs->blocks == BATCH_BLOCKS)
            batch_flush(batch);

        length -= taken;
        at = place_moved(at, &batch->step, (int64_t)taken);
    }
}
