/* What all vector targets share. They set VECTOR_BYTES first. */
#pragma once

#define LANE_COUNT (VECTOR_BYTES * 8 / REAL_BITS)
typedef real reals __attribute__((vector_size(VECTOR_BYTES)));
typedef word words __attribute__((vector_size(VECTOR_BYTES)));
typedef signed_word signed_words __attribute__((vector_size(VECTOR_BYTES)));

LANES_INLINE words bits_of(reals x) {
    return (words)x;
}

LANES_INLINE reals real_of(words bits) {
    return (reals)bits;
}

/* Subtracting zero, unlike adding it, keeps the sign of -0. */
LANES_INLINE reals splat(real x) {
    return x - (reals){0};
}
