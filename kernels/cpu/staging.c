#include "kernels/cpu/staging.h"

#include <string.h>

#include "kernels/inline.h"

enum {
    /* Up to this size, a call of memcpy costs more than its copying. */
    SHORT_BYTES = 32
};

struct move {
    bool outward;
    char *tensor, *staged;
    const int64_t *starts;
    int64_t step;
};

LANES_INLINE void copy(struct move move, int64_t in_tensor, size_t in_staged, size_t bytes) {
    char *element = move.tensor + in_tensor;
    char *slot = move.staged + in_staged;
    memcpy(move.outward ? element : slot, move.outward ? slot : element, bytes);
}

/* It goes across the runs first: in a transposed tensor, that is where memory is contiguous. */
LANES_INLINE void move_elements(const struct batch *batch, struct move move, size_t bytes) {
    const size_t count = batch->runs.count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t length = batch->length[first];
        /* Often the lengths are all the same. */
        if (first == 0 &&
            memcmp(batch->length, batch->length + 1, (count - 1) * sizeof(uint32_t)) == 0)
            end = count;
        while (end < count && batch->length[end] == length)
            end++;
        for (size_t i = 0; i < length; i++) {
#pragma GCC unroll 4
            for (size_t run = first; run < end; run++)
                copy(move, move.starts[run] + (int64_t)i * move.step,
                     (batch->runs.slot[run] + i) * bytes, bytes);
        }
    }
}

LANES_INLINE void move_runs(const struct batch *batch, struct move move, size_t bytes) {
    /* Where runs adjoin, a short one may copy too much: the next ones overwrite it. */
    const int64_t last_roomy =
        batch->contiguous ? move.starts[0] + (int64_t)(batch->elements * bytes) - SHORT_BYTES
                          : INT64_MIN;
    for (size_t run = 0, count = batch->runs.count; run < count; run++) {
        size_t size = batch->length[run] * bytes;
        if (size <= SHORT_BYTES && move.starts[run] <= last_roomy)
            copy(move, move.starts[run], batch->runs.slot[run] * bytes, SHORT_BYTES);
        else
            copy(move, move.starts[run], batch->runs.slot[run] * bytes, size);
    }
}

LANES_INLINE void move_batch(const struct batch *batch, struct move move, size_t bytes) {
    /* The mean length from which copying whole runs pays. */
    size_t worthwhile = batch->contiguous ? 2 : 8;
    if (move.step == (int64_t)bytes && batch->elements >= worthwhile * batch->runs.count) {
        move_runs(batch, move, bytes);
        return;
    }
    /* A constant size makes each copy one instruction. */
    switch (bytes) {
    case 1:
        move_elements(batch, move, 1);
        break;
    case 2:
        move_elements(batch, move, 2);
        break;
    case 4:
        move_elements(batch, move, 4);
        break;
    case 8:
        move_elements(batch, move, 8);
        break;
    default:
        move_elements(batch, move, 16);
    }
}

void staging_load(struct batch *batch) {
    struct move move = {false, (char *)batch->plan->in, batch->staged_in, batch->in,
                        batch->step.in};
    move_batch(batch, move, (size_t)batch->plan->in_bytes);
}

void staging_store(struct batch *batch) {
    struct move move = {true, batch->plan->out, batch->staged_out, batch->out, batch->step.out};
    move_batch(batch, move, (size_t)batch->plan->out_bytes);
}
