/* Which transform turns random words into a distribution's values, and with what constants. */
#pragma once

#include <stdint.h>

#include <seedd/tensor.h>

#include "kernels/distribution.h"

enum transform {
    TRANSFORM_bits,
    TRANSFORM_uniform,
    TRANSFORM_normal,
    TRANSFORM_exponential,
    TRANSFORM_trunc_central,
    TRANSFORM_trunc_anywhere,
    TRANSFORM_bernoulli,
    TRANSFORM_dropout,
    TRANSFORM_round,
    TRANSFORM_randint_32,
    TRANSFORM_randint_64,
    TRANSFORM_randint_128,
    TRANSFORM_permutation,
    TRANSFORM_COUNT
};

/* X(transform, output dtype, random bits for each element), by the precision they compile in. */
#define IN_SINGLES(X, transform, bits)                                                             \
    X(transform, SEEDD_F32, bits) X(transform, SEEDD_F16, bits) X(transform, SEEDD_BF16, bits)
#define IN_INDICES(X, transform, bits) X(transform, SEEDD_I32, bits) X(transform, SEEDD_I64, bits)

/* clang-format off */
#define VARIANTS_32(X)                                                                             \
    X(bits, SEEDD_U8, 8) X(bits, SEEDD_I16, 16) X(bits, SEEDD_I32, 32) X(bits, SEEDD_I64, 64)      \
    IN_SINGLES(X, uniform, 32)                                                                     \
    IN_SINGLES(X, normal, 32) X(normal, SEEDD_COMPLEX64, 64)                                       \
    IN_SINGLES(X, exponential, 32)                                                                 \
    IN_SINGLES(X, trunc_central, 32)                                                               \
    X(bernoulli, SEEDD_U8, 16) X(bernoulli, SEEDD_I16, 16) IN_INDICES(X, bernoulli, 16)            \
    IN_SINGLES(X, dropout, 16)                                                                     \
    X(round, SEEDD_BF16, 16)                                                                       \
    IN_INDICES(X, randint_32, 32) IN_INDICES(X, randint_64, 64) IN_INDICES(X, randint_128, 128)    \
    IN_INDICES(X, permutation, 64)

#define VARIANTS_64(X)                                                                             \
    X(uniform, SEEDD_F64, 64)                                                                      \
    X(normal, SEEDD_F64, 64) X(normal, SEEDD_COMPLEX128, 128)                                      \
    X(exponential, SEEDD_F64, 64)                                                                  \
    IN_SINGLES(X, trunc_anywhere, 64) X(trunc_anywhere, SEEDD_F64, 64)                             \
    X(dropout, SEEDD_F64, 16)
/* clang-format on */

/* A permutation of [0, n) works on pairs (left, right) in [0, left_size) x [0, 2^right_bits). */
struct permutation_shape {
    uint64_t n;
    uint32_t left_size, right_bits, rounds;
};

/* Reals are kept as doubles, and rounded to the working precision where they are used. */
struct parameters {
    double least, most; /* bounds that the dtype can hold */
    double shift, scale;
    union {
        double shift_imaginary;
        struct {
            double mass, below, above, balance;
        } central;
        struct {
            double mass, below, above, anchor, anchor_hazard;
            double tilt;
            int32_t narrow;
        } anywhere;
        struct {
            uint32_t cut, tie; /* a word below `cut` is an event, once ties are settled */
            uint64_t tie_cut;  /* 48 bits, or 2^48 */
            uint64_t one;      /* the bits of 1 in the output's dtype */
        } mask;
        struct {
            uint64_t low, range;
        } integer;
        struct permutation_shape permutation;
    };
};

struct recipe {
    enum transform transform;
    seedd_dtype dtype; /* the variant's; Bernoulli writes floats as integers of their size */
    int block_shift;   /* a Philox block serves 2^block_shift elements */
    struct parameters parameters;
};

#ifdef __cplusplus
extern "C" {
#endif

/* Returns NULL, or why the distribution cannot be drawn in this dtype. It needs the default
 * floating-point modes. */
const char *recipe_prepare(const struct distribution *distribution, seedd_dtype dtype,
                           struct recipe *recipe);

#ifdef __cplusplus
}
#endif
