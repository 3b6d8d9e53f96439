/* What every transform looks like, and how it reads and writes floating-point dtypes. */
#pragma once

#include "kernels/lanes/lanes.h"
#include "kernels/recipe.h"

/* Turns the words at `random` into `count` values at `out`, reading `in` if it has an input. The
 * count fills whole Philox blocks and whole pairs of vectors. `dtype` is a compile-time constant.
 */
#define TRANSFORM(name)                                                                            \
    LANES_INLINE void transform_##name([[maybe_unused]] const struct parameters *p,                \
                                       const void *__restrict random,                              \
                                       [[maybe_unused]] const void *in, void *out, size_t count,   \
                                       [[maybe_unused]] seedd_dtype dtype)

/* A CPU cannot look far enough ahead to overlap long chains of dependent operations. So a heavy
 * transform makes several short passes over a stage of this many vectors. */
#define STAGE_VECTORS (LANE_COUNT == 1 ? 1 : 32)

/* How many of them the next stage has, when `left` values remain and a vector gives `each`. */
LANES_INLINE size_t stage_length(size_t left, size_t each) {
    return STAGE_VECTORS == 1 || left / each > STAGE_VECTORS ? STAGE_VECTORS : left / each;
}

#define IS_HALF(dtype) ((dtype) == SEEDD_F16 || (dtype) == SEEDD_BF16)

LANES_INLINE size_t integer_bytes(seedd_dtype dtype) {
    return dtype == SEEDD_U8 ? 1 : dtype == SEEDD_I16 ? 2 : dtype == SEEDD_I32 ? 4 : 8;
}

LANES_INLINE void store_through_f32(void *out, size_t at, reals x, seedd_dtype dtype) {
    real values[LANE_COUNT];
    memcpy(values, &x, sizeof x);
    for (size_t lane = 0; lane < LANE_COUNT; lane++)
        store_integer(out, at + lane, IS_HALF(dtype) ? 2 : 4, narrow(dtype, (float)values[lane]));
}

/* A NaN must be one whose narrowing drops only zeros. */
LANES_INLINE void store_reals(void *out, size_t at, reals x, seedd_dtype dtype) {
    if (REAL_BITS == 32 ? !IS_HALF(dtype) : dtype == SEEDD_F64 || dtype == SEEDD_COMPLEX128)
        store_words(out, at, bits_of(x));
#ifdef LANES_ROUND_BF16
    else if (dtype == SEEDD_BF16)
        store_bf16((char *)out + 2 * at, x);
#elif REAL_BITS == 32
    else if (dtype == SEEDD_BF16)
        store_shorts((char *)out + 2 * at, ROUND_OFF(bits_of(x), 16));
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
