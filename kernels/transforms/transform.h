/* What every transform looks like, and how it reads and writes floating-point dtypes. */
#pragma once

#include "kernels/lanes/lanes.h"
#include "kernels/recipe.h"

/* Turns the words at `random` into `count` values at `out`, reading `in` if it has an input. The
 * count fills whole Philox blocks and whole pairs of vectors. `dtype` is a compile-time constant.
 */
#define TRANSFORM(name)                                                                            \
    LANES_INLINE void transform_##name(const struct parameters *p __attribute__((unused)),         \
                                       const void *__restrict random,                              \
                                       const void *in __attribute__((unused)), void *out,          \
                                       size_t count, seedd_dtype dtype __attribute__((unused)))

#define IS_HALF(dtype) ((dtype) == SEEDD_F16 || (dtype) == SEEDD_BF16)

LANES_INLINE size_t integer_bytes(seedd_dtype dtype) {
    return dtype == SEEDD_U8 ? 1 : dtype == SEEDD_I16 ? 2 : dtype == SEEDD_I32 ? 4 : 8;
}

/* Rounds f32 bits to nearest even, for one value or a vector. NaNs must have 16 low zero bits. */
#define ROUND_TO_BF16(bits) (((bits) + 0x7fffU + ((bits) >> 16 & 1U)) >> 16)

/* For targets and precisions that have no instruction for it. NaN becomes 0x7fff. */
LANES_INLINE uint32_t round_to_f16(float x) {
    uint32_t bits = (uint32_t)load_integer(&x, 0, 4);
    uint32_t magnitude = bits & 0x7fffffffU;
    /* Adding 1/2 lines a subnormal's last bit up with the last bit of the sum. */
    float aligned = __builtin_fabsf(x) + 0.5F;
    uint32_t subnormal = (uint32_t)load_integer(&aligned, 0, 4) - 0x3f000000U;
    uint32_t normal = (magnitude - (112U << 23) + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    uint32_t finite = magnitude < 113U << 23 ? subnormal : normal < 0x7c00U ? normal : 0x7c00U;
    return magnitude > 0xffU << 23 ? 0x7fffU : finite | (bits >> 16 & 0x8000U);
}

LANES_INLINE void store_through_f32(void *out, size_t at, reals x, seedd_dtype dtype) {
    real values[LANE_COUNT];
    memcpy(values, &x, sizeof x);
    for (size_t lane = 0; lane < LANE_COUNT; lane++) {
        float single = (float)values[lane];
        uint32_t bits = (uint32_t)load_integer(&single, 0, 4);
        if (dtype == SEEDD_F32)
            store_integer(out, at + lane, 4, bits);
        else
            store_integer(out, at + lane, 2,
                          dtype == SEEDD_F16 ? round_to_f16(single) : ROUND_TO_BF16(bits));
    }
}

LANES_INLINE void store_reals(void *out, size_t at, reals x, seedd_dtype dtype) {
    if (REAL_BITS == 32 ? !IS_HALF(dtype) : dtype == SEEDD_F64 || dtype == SEEDD_COMPLEX128)
        store_words(out, at, bits_of(x));
#ifdef LANES_ROUND_BF16
    else if (dtype == SEEDD_BF16)
        store_bf16((char *)out + 2 * at, x);
#elif REAL_BITS == 32
    else if (dtype == SEEDD_BF16)
        store_shorts((char *)out + 2 * at, ROUND_TO_BF16(bits_of(x)));
#endif
#ifdef LANES_ROUND_F16
    else if (dtype == SEEDD_F16)
        store_f16((char *)out + 2 * at, x);
#endif
    else
        store_through_f32(out, at, x, dtype);
}

LANES_INLINE reals load_reals(const void *in, size_t at, seedd_dtype dtype) {
#if REAL_BITS == 32
    if (dtype == SEEDD_F16)
        return load_f16((const char *)in + 2 * at);
    if (dtype == SEEDD_BF16)
        return real_of(load_shorts((const char *)in + 2 * at) << 16);
#endif
    (void)dtype;
    return real_of(load_words(in, at));
}

/* The dtype holds both bounds exactly, so rounding afterwards cannot cross them. */
LANES_INLINE reals keep_inside(const struct parameters *p, reals x) {
    return smaller(larger(x, splat((real)p->least)), splat((real)p->most));
}

LANES_INLINE reals scale_and_shift(const struct parameters *p, reals x) {
    return multiply_add(x, splat((real)p->scale), splat((real)p->shift));
}
