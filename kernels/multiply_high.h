#pragma once

#include <stdint.h>

#include "kernels/inline.h"

/* The upper half of the 128-bit product. */
LANES_INLINE uint64_t multiply_high(uint64_t a, uint64_t b) {
#ifdef __CUDACC__
    return __umul64hi(a, b);
#else
    return (uint64_t)((unsigned __int128)a * b >> 64);
#endif
}
