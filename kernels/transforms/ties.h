/* A tie is a word whose result depends on further bits. Before such a transform runs, the shell
 * replaces each tied word with one that gives the right result. */
#pragma once

#include "kernels/transforms/integer.h"

/* The bytes of a word that can tie; 0 if none can. */
LANES_INLINE size_t tie_word_bytes(enum transform transform) {
    if (transform == TRANSFORM_bernoulli || transform == TRANSFORM_dropout)
        return 2;
    return transform == TRANSFORM_randint_32 ? 4 : 0;
}

LANES_INLINE bool is_tie(const struct parameters *p, uint32_t value, size_t word_bytes) {
    uint32_t range = (uint32_t)p->integer.range;
    return word_bytes == 2 ? (uint16_t)value == (uint16_t)p->mask.tie : value * range > 0U - range;
}

LANES_INLINE uint32_t settle_tie(const struct parameters *p, uint32_t value, size_t word_bytes,
                                 uint64_t further) {
    if (word_bytes == 2)
        return further >> 16 < p->mask.tie_cut ? 0 : 0xffffU;
    uint32_t range = (uint32_t)p->integer.range;
    bool carries = scale_fraction(further, range) >= 0U - value * range;
    return value + carries;
}
