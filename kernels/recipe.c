#include "kernels/recipe.h"

#include <math.h>
#include <string.h>

#include "kernels/bounds.h"
#include "kernels/dtype.h"
#include "kernels/truncation.h"

static const char no_value_inside[] = "the dtype has no value between the bounds";

static bool is_real(seedd_dtype dtype) {
    return dtype == SEEDD_F32 || dtype == SEEDD_F64 || dtype == SEEDD_F16 || dtype == SEEDD_BF16;
}

static bool is_complex(seedd_dtype dtype) {
    return dtype == SEEDD_COMPLEX64 || dtype == SEEDD_COMPLEX128;
}

static bool is_index(seedd_dtype dtype) {
    return dtype == SEEDD_I32 || dtype == SEEDD_I64;
}

static const char *check_dtype(enum draw_kind kind, seedd_dtype dtype) {
    switch (kind) {
    case KIND_BITS:
        return is_real(dtype) || is_complex(dtype) ? "it needs an integer dtype" : nullptr;
    case KIND_NORMAL:
        return is_real(dtype) || is_complex(dtype) ? nullptr : "it needs a real or complex dtype";
    case KIND_BERNOULLI:
        return is_complex(dtype) ? "it needs a dtype that is not complex" : nullptr;
    case KIND_RANDINT:
    case KIND_PERMUTATION:
        return is_index(dtype) ? nullptr : "it needs i32 or i64";
    case KIND_ROUND:
        return dtype == SEEDD_BF16 ? nullptr : "it rounds to bf16 only";
    default:
        return is_real(dtype) ? nullptr : "it needs f32, f64, f16 or bf16";
    }
}

static const char *prepare_uniform(const struct distribution *d, struct recipe *recipe) {
    struct parameters *p = &recipe->parameters;
    seedd_dtype working = dtype_working(recipe->dtype);
    recipe->transform = TRANSFORM_uniform;
    if (!(d->low <= d->high))
        return "low must be a number no greater than high";
    if (d->low < -dtype_largest(recipe->dtype) || d->high > dtype_largest(recipe->dtype) ||
        d->high - d->low > dtype_largest(working))
        return "the bounds, or the distance between them, are too large for the dtype";
    if (d->low == d->high) {
        p->least = p->most = p->shift = d->low;
        return nullptr;
    }
    p->least = dtype_round_up(recipe->dtype, d->low);
    p->most = dtype_round_down(recipe->dtype, nextafter(d->high, -INFINITY));
    p->shift = dtype_round_up(working, d->low);
    p->scale = d->high - p->shift;
    return p->least <= p->most ? nullptr : no_value_inside;
}

static const char *check_mean_and_std(const struct distribution *d, seedd_dtype dtype) {
    double largest = dtype_largest(dtype_working(dtype));
    if (!(fabs(d->mean) <= largest && fabs(d->mean_imaginary) <= largest))
        return "the mean must be a finite number that the dtype can hold";
    if (!(d->std >= 0))
        return "std must be a number that is not negative";
    return d->std <= largest / 16 ? nullptr : "std is too large for the dtype";
}

static const char *prepare_normal(const struct distribution *d, struct recipe *recipe) {
    struct parameters *p = &recipe->parameters;
    recipe->transform = TRANSFORM_normal;
    p->shift = d->mean;
    p->shift_imaginary = d->mean_imaginary;
    p->scale = is_complex(recipe->dtype) ? d->std : d->std * M_SQRT2;
    const char *fault = check_mean_and_std(d, recipe->dtype);
    if (fault)
        return fault;
    if (d->mean_imaginary != 0 && !is_complex(recipe->dtype))
        return "a complex mean needs a complex dtype";
    seedd_dtype working = dtype_working(recipe->dtype);
    /* Just above the largest radius, sqrt(-log(2^-63)) or sqrt(-log(2^-31)). */
    double reach = p->scale * (working == SEEDD_F64 ? 6.61 : 4.64);
    double room = dtype_largest(is_complex(recipe->dtype) ? working : recipe->dtype) - reach;
    if (fabs(d->mean) > room || fabs(d->mean_imaginary) > room)
        return "the mean or std is too large for the dtype: values could be infinite";
    return nullptr;
}

static const char *prepare_trunc_normal(const struct distribution *d, struct recipe *recipe) {
    struct parameters *p = &recipe->parameters;
    const char *fault = check_mean_and_std(d, recipe->dtype);
    if (fault)
        return fault;
    if (d->std == 0)
        return "std must be positive";
    if (!(d->low <= d->high))
        return "the lower bound must be a number no greater than the upper";
    p->least = dtype_round_up(recipe->dtype, d->low);
    p->most = dtype_round_down(recipe->dtype, d->high);
    return p->least <= p->most ? truncation_prepare(d, recipe) : no_value_inside;
}

static const char *prepare_exponential(const struct distribution *d, struct recipe *recipe) {
    struct parameters *p = &recipe->parameters;
    recipe->transform = TRANSFORM_exponential;
    if (!(d->rate > 0 && isfinite(d->rate)))
        return "the rate must be a positive finite number";
    p->scale = 1 / d->rate;
    p->least = dtype_round_up(recipe->dtype, 0x1p-1074);
    p->most = dtype_largest(recipe->dtype);
    return p->scale <= p->most ? nullptr : "the mean, 1 / rate, is too large for the dtype";
}

static const char *prepare_mask(const struct distribution *d, struct recipe *recipe) {
    static const uint64_t float_ones[] = {[SEEDD_F32] = 0x3f800000,
                                          [SEEDD_F64] = 0x3ff0000000000000,
                                          [SEEDD_F16] = 0x3c00,
                                          [SEEDD_BF16] = 0x3f80};
    static const seedd_dtype integer_of_size[] = {
        [1] = SEEDD_U8, [2] = SEEDD_I16, [4] = SEEDD_I32, [8] = SEEDD_I64};
    struct parameters *p = &recipe->parameters;
    if (!(d->p >= 0 && d->p <= 1))
        return "p must lie in [0, 1]";
    p->mask.tie = d->p < 1 ? (uint32_t)(d->p * 0x1p16) : UINT16_MAX;
    p->mask.tie_cut = (uint64_t)((d->p * 0x1p16 - p->mask.tie) * 0x1p48);
    /* Never 0, so that a tie can be settled as an event. */
    p->mask.cut = p->mask.tie > 0 ? p->mask.tie : 1;
    if (d->kind == KIND_DROPOUT) {
        recipe->transform = TRANSFORM_dropout;
        p->scale = d->p < 1 ? 1 / (1 - d->p) : 0;
    } else {
        recipe->transform = TRANSFORM_bernoulli;
        p->mask.one = is_real(recipe->dtype) ? float_ones[recipe->dtype] : 1;
        recipe->dtype = integer_of_size[dtype_bytes(recipe->dtype)];
    }
    return nullptr;
}

static const char *prepare_randint(const struct distribution *d, struct recipe *recipe) {
    if (d->integer_low >= d->integer_high)
        return "low must be less than high";
    if (recipe->dtype == SEEDD_I32 &&
        (d->integer_low < INT32_MIN || d->integer_high - 1 > INT32_MAX))
        return "the bounds are too large for the dtype";
    uint64_t range = (uint64_t)d->integer_high - (uint64_t)d->integer_low;
    recipe->parameters.integer.low = (uint64_t)d->integer_low;
    recipe->parameters.integer.range = range;
    recipe->transform = range <= 1U << 24     ? TRANSFORM_randint_32
                        : range <= UINT32_MAX ? TRANSFORM_randint_64
                                              : TRANSFORM_randint_128;
    return nullptr;
}

static uint32_t bit_length(uint64_t x) {
    return 64 - (uint32_t)__builtin_clzll(x);
}

static const char *prepare_permutation(const struct distribution *d, struct recipe *recipe) {
    struct permutation_shape *shape = &recipe->parameters.permutation;
    recipe->transform = TRANSFORM_permutation;
    if (d->n > UINT64_C(1) << (recipe->dtype == SEEDD_I32 ? 31 : 63))
        return "n is too large for the dtype";
    uint64_t last = d->n > 16 ? d->n - 1 : 15;
    shape->n = d->n;
    shape->right_bits = bit_length(last) / 2;
    shape->right_bits += bit_length(last) == 63; /* keeps the left sum inside 32 bits */
    shape->left_size = (uint32_t)(last >> shape->right_bits) + 1;
    /* Narrow halves mix slowly. Very wide ones spread a 32-bit hash unevenly over the left. */
    uint32_t bits = shape->right_bits;
    shape->rounds = bits < 8 ? (31 + bits) / bits : bits <= 24 ? 4 : 8;
    return nullptr;
}

static const char *prepare_kind(const struct distribution *d, struct recipe *recipe) {
    switch (d->kind) {
    case KIND_UNIFORM:
        return prepare_uniform(d, recipe);
    case KIND_NORMAL:
        return prepare_normal(d, recipe);
    case KIND_TRUNC_NORMAL:
        return prepare_trunc_normal(d, recipe);
    case KIND_EXPONENTIAL:
        return prepare_exponential(d, recipe);
    case KIND_BERNOULLI:
    case KIND_DROPOUT:
        return prepare_mask(d, recipe);
    case KIND_RANDINT:
        return prepare_randint(d, recipe);
    case KIND_PERMUTATION:
        return prepare_permutation(d, recipe);
    default:
        recipe->transform = d->kind == KIND_ROUND ? TRANSFORM_round : TRANSFORM_bits;
        return nullptr;
    }
}

const char *recipe_prepare(const struct distribution *distribution, seedd_dtype dtype,
                           struct recipe *recipe) {
#define ELEMENT_BITS(transform, dtype, bits) [TRANSFORM_##transform][dtype] = (bits),
    static const uint8_t element_bits[TRANSFORM_COUNT][DTYPE_COUNT] = {
        VARIANTS_32(ELEMENT_BITS) VARIANTS_64(ELEMENT_BITS)};
    memset(recipe, 0, sizeof *recipe);
    recipe->dtype = dtype;
    const char *fault = check_dtype(distribution->kind, dtype);
    if (!fault)
        fault = prepare_kind(distribution, recipe);
    if (!fault)
        recipe->block_shift = 7 - __builtin_ctz(element_bits[recipe->transform][recipe->dtype]);
    return fault;
}
