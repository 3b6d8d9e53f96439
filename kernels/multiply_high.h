#pragma once

#include <stdint.h>

#include "kernels/inline.h"

/* The upper half of the 128-bit a * b + c. */
LANES_INLINE uint64_t multiply_add_high(uint64_t a, uint64_t b, uint64_t c) {
#ifdef __CUDACC__
    return __umul64hi(a, b) + (a * b + c < c);
#elif defined(LANES_AVX512)
    /* From products that vector units have. */
    uint64_t low = (a & UINT32_MAX) * (b & UINT32_MAX) + (c & UINT32_MAX);
    uint64_t middle = (a >> 32) * (b & UINT32_MAX) + (low >> 32) + (c >> 32);
    uint64_t other = (a & UINT32_MAX) * (b >> 32) + (middle & UINT32_MAX);
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other >> 32);
#else
    return (uint64_t)(((unsigned __int128)a * b + c) >> 64);
#endif
}

LANES_INLINE uint64_t multiply_high(uint64_t a, uint64_t b) {
    return multiply_add_high(a, b, 0);
}
