/* One lane: portable C, and a CUDA thread. Include lanes.h instead. */
#pragma once

#include <math.h>

#define LANE_COUNT 1
typedef real reals;
typedef word words;

LANES_INLINE words bits_of(reals x) {
    words bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

LANES_INLINE reals real_of(words bits) {
    reals x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

LANES_INLINE reals from_signed(words w) {
    return (real)(signed_word)w;
}

LANES_INLINE reals splat(real x) {
    return x;
}

LANES_INLINE reals multiply_add(reals a, reals b, reals c) {
    return BY_PRECISION(fmaf, fma)(a, b, c);
}

LANES_INLINE reals square_root(reals x) {
    return BY_PRECISION(sqrtf, sqrt)(x);
}

LANES_INLINE reals smaller(reals a, reals b) {
    return a < b ? a : b;
}

LANES_INLINE reals larger(reals a, reals b) {
    return a > b ? a : b;
}

LANES_INLINE bool any_negative(words w) {
    return (signed_word)w < 0;
}

LANES_INLINE reals if_negative(words w, reals then, reals otherwise) {
    return any_negative(w) ? then : otherwise;
}

LANES_INLINE void unzip(words a, words b, words *even, words *odd) {
    *even = a;
    *odd = b;
}

LANES_INLINE void zip(reals even, reals odd, reals *a, reals *b) {
    *a = even;
    *b = odd;
}

LANES_INLINE words load_shorts(const void *from) {
    uint16_t value;
    memcpy(&value, from, sizeof value);
    return value;
}

LANES_INLINE void store_shorts(void *to, words w) {
    uint16_t value = (uint16_t)w;
    memcpy(to, &value, sizeof value);
}

LANES_INLINE uint32_t scale_word(uint32_t w, uint32_t factor) {
    return (uint32_t)((uint64_t)w * factor >> 32);
}

#if REAL_BITS == 32 && defined(__CUDACC__)
#define LANES_ROUND_F16
LANES_INLINE reals load_f16(const void *from) {
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"((uint16_t)load_shorts(from)));
    return x;
}

LANES_INLINE void store_f16(void *to, reals x) {
    uint16_t half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
    store_shorts(to, half);
}

#define LANES_ROUND_BF16
LANES_INLINE void store_bf16(void *to, reals x) {
    uint16_t half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(x));
    store_shorts(to, half);
}
#elif REAL_BITS == 32
LANES_INLINE reals load_f16(const void *from) {
    return widen_f16(load_shorts(from));
}
#endif

#define COUNTER_LANE_COUNT 1
typedef uint32_t counter_lanes;

LANES_INLINE counter_lanes counter_splat(uint32_t x) {
    return x;
}

LANES_INLINE void counter_multiply(counter_lanes x, uint32_t factor, counter_lanes *high,
                                   counter_lanes *low) {
#ifdef __CUDACC__
    /* From the C below, nvcc makes a useless addition after each multiply. */
    asm("{ .reg .b64 product; mul.wide.u32 product, %2, %3; mov.b64 {%0, %1}, product; }"
        : "=r"(*low), "=r"(*high)
        : "r"(x), "r"(factor));
#else
    uint64_t product = (uint64_t)x * factor;
    *high = (uint32_t)(product >> 32);
    *low = (uint32_t)product;
#endif
}

LANES_INLINE counter_lanes counter_load(const uint32_t *from, int position) {
    (void)position;
    return *from;
}

LANES_INLINE void counter_store(uint32_t *to, const counter_lanes x[4]) {
    memcpy(to, x, 4 * sizeof *x);
}
