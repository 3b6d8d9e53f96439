/* NEON on AArch64. Include lanes.h instead. */
#pragma once

#include <arm_neon.h>

#define VECTOR_BYTES 16
#include "kernels/lanes/vector.h"

#define ON_REALS(name) BY_PRECISION(name##_f32, name##_f64)

LANES_INLINE reals from_signed(words w) {
    return __builtin_convertvector((signed_words)w, reals);
}

LANES_INLINE reals multiply_add(reals a, reals b, reals c) {
    return ON_REALS(vfmaq)(c, a, b);
}

LANES_INLINE reals square_root(reals x) {
    return ON_REALS(vsqrtq)(x);
}

/* vminq and vmaxq order zeros of different signs, which the other targets do not. */
LANES_INLINE reals smaller(reals a, reals b) {
    return ON_REALS(vbslq)((words)(a < b), a, b);
}

LANES_INLINE reals larger(reals a, reals b) {
    return ON_REALS(vbslq)((words)(a > b), a, b);
}

LANES_INLINE bool any_negative(words w) {
    return vmaxvq_u32((uint32x4_t)(w & TOP_BIT)) != 0;
}

LANES_INLINE reals if_negative(words w, reals then, reals otherwise) {
    return ON_REALS(vbslq)((words)((signed_words)w < 0), then, otherwise);
}

LANES_INLINE void unzip(words a, words b, words *even, words *odd) {
    *even = (words)ON_REALS(vuzp1q)((reals)a, (reals)b);
    *odd = (words)ON_REALS(vuzp2q)((reals)a, (reals)b);
}

LANES_INLINE void zip(reals even, reals odd, reals *a, reals *b) {
    *a = ON_REALS(vzip1q)(even, odd);
    *b = ON_REALS(vzip2q)(even, odd);
}

typedef uint16_t shorts __attribute__((vector_size(2 * LANE_COUNT)));

LANES_INLINE words load_shorts(const void *from) {
    shorts value;
    memcpy(&value, from, sizeof value);
    return BY_PRECISION(vmovl_u16(value), ((words){value[0], value[1]}));
}

#if REAL_BITS == 32
LANES_INLINE words scale_word(words w, uint32_t factor) {
    return vuzp2q_u32((uint32x4_t)vmull_n_u32(vget_low_u32(w), factor),
                      (uint32x4_t)vmull_high_n_u32(w, factor));
}

#define LANES_ROUND_F16
LANES_INLINE void store_shorts(void *to, words w) {
    vst1_u8(to, (uint8x8_t)vmovn_u32(w));
}

LANES_INLINE reals load_f16(const void *from) {
    return vcvt_f32_f16((float16x4_t)vld1_u8(from));
}

LANES_INLINE void store_f16(void *to, reals x) {
    vst1_u8(to, (uint8x8_t)vcvt_f16_f32(x));
}
#endif

#define COUNTER_LANE_COUNT 4
typedef uint32x4_t counter_lanes;

LANES_INLINE counter_lanes counter_splat(uint32_t x) {
    return vdupq_n_u32(x);
}

LANES_INLINE void counter_multiply(counter_lanes x, uint32_t factor, counter_lanes *high,
                                   counter_lanes *low) {
    uint32x4_t front = (uint32x4_t)vmull_n_u32(vget_low_u32(x), factor);
    uint32x4_t back = (uint32x4_t)vmull_high_n_u32(x, factor);
    *high = vuzp2q_u32(front, back);
    *low = vuzp1q_u32(front, back);
}

LANES_INLINE counter_lanes counter_load(const uint32_t *from, int position) {
    (void)position;
    return vld1q_u32(from);
}

LANES_INLINE void counter_store(uint32_t *to, const counter_lanes x[4]) {
    vst4q_u32(to, ((uint32x4x4_t){{x[0], x[1], x[2], x[3]}}));
}
