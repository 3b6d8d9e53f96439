/* f32, f16 and bf16 as bits, converted without branches so that the compiler vectorises plain
 * loops, which it does not do over the scalar lane's conversions. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include <seedd/tensor.h>

union float_bits {
    float value;
    uint32_t bits;
};

static inline uint32_t bits_of(float value) {
    return (union float_bits){.value = value}.bits;
}

static inline float float_of(uint32_t bits) {
    return (union float_bits){.bits = bits}.value;
}

/* With `?:` the compiler moves arithmetic into the branches, and then will not vectorise. */
static inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
    return no ^ ((yes ^ no) & -(uint32_t)condition);
}

/* Drops the low bits, to nearest and ties to even. */
static inline uint32_t round_off(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + ((bits >> dropped) & 1)) >> dropped;
}

enum {
    F16_REBIAS = (127 - 15) << 23,
    F16_INFINITY = 0x7c00
};

/* In f32, the numbers from 0.5 up are spaced as f16's subnormals are. */
static inline uint32_t narrow_f16(float value) {
    float size = fabsf(value);
    uint32_t bits = round_off(bits_of(size) - F16_REBIAS, 13);
    bits = bits < F16_INFINITY ? bits : F16_INFINITY;
    bits = choose(size < 0x1p-14F, bits_of(size + 0.5F) - bits_of(0.5F), bits);
    return choose(isnan(value), 0x7e00, bits) | ((bits_of(value) >> 16) & 0x8000);
}

static inline float widen_f16(uint32_t half) {
    uint32_t size = half & 0x7fff;
    uint32_t bits = (size << 13) + choose(size >= F16_INFINITY, 2 * F16_REBIAS, F16_REBIAS);
    bits = choose(size < 0x400, bits_of(float_of(bits_of(0.5F) + size) - 0.5F), bits);
    return float_of(bits | ((half & 0x8000) << 16));
}

static inline uint32_t narrow(seedd_dtype dtype, float value) {
    if (dtype == SEEDD_BF16)
        return choose(isnan(value), 0x7fc0, round_off(bits_of(value), 16));
    return dtype == SEEDD_F16 ? narrow_f16(value) : bits_of(value);
}

static inline float widen(seedd_dtype dtype, uint32_t bits) {
    if (dtype == SEEDD_BF16)
        return float_of(bits << 16);
    return dtype == SEEDD_F16 ? widen_f16(bits) : float_of(bits);
}
