/* Collects runs of elements, however short, until they fill the vector units; then draws them. */
#pragma once

#include "kernels/cpu/backend.h"

enum {
    MOST_BYTES_PER_BLOCK = 64 /* eight mask words, as f64 */
};

/* The elements that a block_run serves. */
struct piece {
    int64_t out, in; /* bytes from the tensors' data */
    uint32_t slot;   /* of the first element, among all that the batch's blocks could serve */
    uint32_t count;
};

struct batch {
    const struct draw_plan *plan;
    const struct backend *backend;
    transform_function *transform;
    struct draw_key key;
    int shift;
    struct place step; /* from an element of a run to the next */
    bool streaming;

    size_t pieces, blocks, elements;
    bool packed; /* every slot is wanted, and lies in memory in the same order */
    struct block_run runs[BATCH_BLOCKS];
    struct piece piece[BATCH_BLOCKS];
    _Alignas(CACHE_LINE) uint32_t random[4 * (BATCH_BLOCKS + SPARE_BLOCKS)];
    _Alignas(CACHE_LINE) char staged_in[MOST_BYTES_PER_BLOCK * BATCH_BLOCKS];
    _Alignas(CACHE_LINE) char staged_out[MOST_BYTES_PER_BLOCK * BATCH_BLOCKS];
};

void batch_start(struct batch *batch, const struct draw_plan *plan, enum isa isa);

/* Draws what has been added so far. */
void batch_flush(struct batch *batch);

/* Flushes, and makes the results visible to other threads. */
void batch_finish(struct batch *batch);

/* Adds `count` elements of one row, from `at` on. */
static inline void batch_add(struct batch *batch, struct place at, uint64_t row, uint64_t count) {
    const int shift = batch->shift;
    while (count > 0) {
        uint64_t block = at.index >> shift;
        uint64_t skip = at.index - (block << shift);
        uint64_t room = (UINT64_C(1) << 32) - (uint32_t)block;
        room = room < BATCH_BLOCKS - batch->blocks ? room : BATCH_BLOCKS - batch->blocks;
        uint64_t taken = count < (room << shift) - skip ? count : (room << shift) - skip;
        size_t blocks = ((skip + taken - 1) >> shift) + 1;
        int64_t slot = (int64_t)((batch->blocks << shift) + skip);

        batch->runs[batch->pieces] = (struct block_run){block, row, blocks};
        batch->piece[batch->pieces++] =
            (struct piece){at.out, at.in, (uint32_t)slot, (uint32_t)taken};
        batch->packed &= ((size_t)slot == batch->elements) &
                         (at.out == batch->piece[0].out + slot * batch->step.out) &
                         (at.in == batch->piece[0].in + slot * batch->step.in);
        batch->elements += taken;
        batch->blocks += blocks;
        if (batch->blocks == BATCH_BLOCKS)
            batch_flush(batch);

        count -= taken;
        at.index += taken;
        at.out += (int64_t)taken * batch->step.out;
        at.in += (int64_t)taken * batch->step.in;
    }
}
