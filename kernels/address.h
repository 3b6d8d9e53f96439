/* From a value's address to its random words. For one lane only. */
#pragma once

#include "kernels/philox.h"
#include "kernels/plan.h"

/* Mixes key, offset and what is drawn, once for each draw. Ties get a key of their own. */
LANES_INLINE struct draw_key draw_key_derive(struct stream_key key, uint64_t offset,
                                             enum draw_kind kind, bool has_rows, bool for_ties) {
    uint64_t tag = (uint64_t)kind | (uint64_t)has_rows << 8 | (uint64_t)for_ties << 9;
    uint32_t x[4];
    philox_block(key.low, offset, key.high ^ tag, x);
    struct draw_key derived = {load_integer(x, 0, 8), load_integer(x, 1, 8)};
    return derived;
}

LANES_INLINE void draw_block(struct draw_key key, uint64_t block, uint64_t row, uint32_t x[4]) {
    philox_block(key.philox, block, row + key.row_shift, x);
}

/* The further 64 bits that settle a tie. */
LANES_INLINE uint64_t tie_bits(struct draw_key tie_key, uint64_t index, uint64_t row) {
    uint32_t x[4];
    draw_block(tie_key, index, row, x);
    return load_integer(x, 0, 8);
}
