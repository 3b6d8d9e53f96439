/* What AVX2 and AVX-512 share. They set VECTOR_BYTES and WIDE(name) first. */
#pragma once

#include "kernels/lanes/vector.h"

#define ON_REALS(name) BY_PRECISION(WIDE(name##_ps), WIDE(name##_pd))

LANES_INLINE reals multiply_add(reals a, reals b, reals c) {
    return ON_REALS(fmadd)(a, b, c);
}

LANES_INLINE reals square_root(reals x) {
    return ON_REALS(sqrt)(x);
}

LANES_INLINE reals smaller(reals a, reals b) {
    return ON_REALS(min)(a, b);
}

LANES_INLINE reals larger(reals a, reals b) {
    return ON_REALS(max)(a, b);
}

/* Both stay inside 128-bit lanes, where shuffles are cheapest. */
LANES_INLINE void unzip(words a, words b, words *even, words *odd) {
    *even = (words)ON_REALS(shuffle)((reals)a, (reals)b, BY_PRECISION(0x88, 0));
    *odd = (words)ON_REALS(shuffle)((reals)a, (reals)b, BY_PRECISION(0xdd, (1 << LANE_COUNT) - 1));
}

LANES_INLINE void zip(reals even, reals odd, reals *a, reals *b) {
    *a = ON_REALS(unpacklo)(even, odd);
    *b = ON_REALS(unpackhi)(even, odd);
}
