/* f32, f16 and bf16 as bits, converted without branches so that the compiler vectorises plain
 * loops. Rounding is to nearest even, and a NaN narrows to 0x7fff, as on a GPU. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include <seedd/tensor.h>

#include "kernels/inline.h"

enum {
    HALF_NAN = 0x7fff,
    F16_REBIAS = (127 - 15) << 23,
    F16_INFINITY = 0x7c00
};

/* Drops the low bits of one value or a vector. */
#define ROUND_OFF(bits, dropped)                                                                   \
    (((bits) + ((1U << ((dropped) - 1)) - 1) + ((bits) >> (dropped) & 1U)) >> (dropped))

LANES_INLINE uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

LANES_INLINE float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* With `?:` the compiler moves arithmetic into the branches, and then will not vectorise. */
LANES_INLINE uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    return no ^ ((yes ^ no) & (0U - condition));
}

/* In f32, the numbers from 0.5 up are spaced as f16's subnormals are. */
LANES_INLINE uint32_t narrow_f16(float value) {
    float size = fabsf(value);
    uint32_t bits = ROUND_OFF(float_bits(size) - F16_REBIAS, 13);
    bits = bits < F16_INFINITY ? bits : (uint32_t)F16_INFINITY;
    bits = choose(size < 0x1p-14F, float_bits(size + 0.5F) - float_bits(0.5F), bits);
    return bits | (float_bits(value) >> 16 & 0x8000);
}

LANES_INLINE float widen_f16(uint32_t half) {
    uint32_t size = half & 0x7fff;
    uint32_t bits = (size << 13) + choose(size >= F16_INFINITY, 2 * F16_REBIAS, F16_REBIAS);
    bits = choose(size < 0x400, float_bits(float_of(float_bits(0.5F) + size) - 0.5F), bits);
    return float_of(bits | (half & 0x8000) << 16);
}

LANES_INLINE uint32_t narrow(seedd_dtype dtype, float value) {
    if (dtype == SEEDD_F32)
        return float_bits(value);
    return choose(isnan(value), HALF_NAN,
                  dtype == SEEDD_F16 ? narrow_f16(value) : ROUND_OFF(float_bits(value), 16));
}

LANES_INLINE float widen(seedd_dtype dtype, uint32_t bits) {
    if (dtype == SEEDD_BF16)
        return float_of(bits << 16);
    return dtype == SEEDD_F16 ? widen_f16(bits) : float_of(bits);
}
