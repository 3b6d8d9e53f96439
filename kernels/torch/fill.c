#include "kernels/torch/fill.h"

#include <string.h>

#include "kernels/dtype.h"
#include "kernels/halves.h"
#include "kernels/torch/vectorize.h"
#include "kernels/unaligned.h"

/* From this range on, randint spends two words on an element. */
#define WIDE_RANGE (UINT64_C(1) << 28)

struct block {
    const uint32_t *restrict words;
    const char *in;
    char *out;
    size_t count;
};

union double_bits {
    double value;
    uint64_t bits;
};

/* AVX2 converts no 64-bit integers, but those below 2^52 are the low bits of their sum with it. */
static const union double_bits two_to_52 = {0x1p52};

static inline double exact_f64(uint64_t integer) {
    return (union double_bits){.bits = two_to_52.bits | integer}.value - two_to_52.value;
}

static inline uint64_t nearest_integer(double value) {
    return (union double_bits){value + two_to_52.value}.bits - two_to_52.bits;
}

static inline uint64_t low_53_bits(const uint32_t *words, size_t i) {
    return twister_pair(words, i) & ((UINT64_C(1) << 53) - 1);
}

/* The 53 bits, as a fraction, are below p exactly when they are below this. */
static inline int64_t threshold_of(double p) {
    return (int64_t)ceil(p * 0x1p53);
}

static inline bool succeeds(const uint32_t *words, size_t i, int64_t threshold) {
    return (int64_t)low_53_bits(words, i) < threshold;
}

static inline uint64_t range_of(const struct distribution *distribution) {
    return (uint64_t)distribution->integer_high - (uint64_t)distribution->integer_low;
}

static inline void uniform_f64(struct block block, double low, double high) {
    for (size_t i = 0; i < block.count; i++) {
        uint64_t bits = low_53_bits(block.words, i);
        double unit = exact_f64(bits >> 1) * 0x1p-52 + exact_f64(bits & 1) * 0x1p-53;
        double value = fma(unit, high - low, low);
        ((unaligned_f64 *)block.out)[i] = value == high ? low : value;
    }
}

static inline void uniform_narrow(struct block block, seedd_dtype dtype, float low, float high) {
    int bytes = dtype_bytes(dtype);
    uint32_t lowest = narrow(dtype, low);
    float excluded = widen(dtype, narrow(dtype, high));
    for (size_t i = 0; i < block.count; i++) {
        float unit = (float)(int32_t)(block.words[i] & 0xffffff) * 0x1p-24F;
        uint32_t bits = narrow(dtype, fmaf(unit, high - low, low));
        store_integer(block.out, i, bytes, choose(widen(dtype, bits) == excluded, lowest, bits));
    }
}

/* Both loops divide by a multiplication, in a way that leaves the quotient short by one at most. */
static inline void randint(struct block block, int bytes, uint64_t low, uint64_t range) {
    if (range < WIDE_RANGE) {
        uint32_t divisor = (uint32_t)range;
        uint32_t reciprocal = UINT32_MAX / divisor;
        for (size_t i = 0; i < block.count; i++) {
            uint32_t word = block.words[i];
            uint32_t rest = word - (uint32_t)(((uint64_t)word * reciprocal) >> 32) * divisor;
            store_integer(block.out, i, bytes, low + (rest < divisor ? rest : rest - divisor));
        }
        return;
    }
    /* The quotient is below 2^36, so f64 finds it to a small fraction. */
    double reciprocal = 0x1p12 / (double)range;
    for (size_t i = 0; i < block.count; i++) {
        uint64_t pair = twister_pair(block.words, i);
        uint64_t quotient = nearest_integer(exact_f64(pair >> 12) * reciprocal + 0.25);
        uint64_t rest = pair - (quotient - (quotient != 0)) * range;
        store_integer(block.out, i, bytes, low + (rest - range < rest ? rest - range : rest));
    }
}

static inline void bernoulli(struct block block, int bytes, uint64_t one, double p) {
    int64_t threshold = threshold_of(p);
    for (size_t i = 0; i < block.count; i++)
        store_integer(block.out, i, bytes, succeeds(block.words, i, threshold) ? one : 0);
}

/* PyTorch multiplies by a mask of 0 and 1 / keep, held in the tensor's dtype, so a dropped element
 * keeps its sign, and one that is not finite becomes NaN. */
static inline void dropout_f64(struct block block, double keep) {
    int64_t threshold = threshold_of(keep);
    union double_bits scale = {1 / keep};
    for (size_t i = 0; i < block.count; i++) {
        union double_bits factor = {.bits = scale.bits &
                                            -(uint64_t)succeeds(block.words, i, threshold)};
        ((unaligned_f64 *)block.out)[i] = ((const unaligned_f64 *)block.in)[i] * factor.value;
    }
}

static inline void dropout_narrow(struct block block, seedd_dtype dtype, double keep) {
    int bytes = dtype_bytes(dtype);
    int64_t threshold = threshold_of(keep);
    uint32_t scale = float_bits(widen(dtype, narrow(dtype, 1 / (float)keep)));
    for (size_t i = 0; i < block.count; i++) {
        float factor = float_of(choose(succeeds(block.words, i, threshold), scale, 0));
        float value = widen(dtype, (uint32_t)load_integer(block.in, i, bytes));
        store_integer(block.out, i, bytes, narrow(dtype, value * factor));
    }
}

static inline void fill_narrow(struct block block, const struct distribution *distribution,
                               seedd_dtype dtype) {
    if (distribution->kind == KIND_UNIFORM)
        uniform_narrow(block, dtype, (float)distribution->low, (float)distribution->high);
    else if (distribution->kind == KIND_DROPOUT)
        dropout_narrow(block, dtype, 1 - distribution->p);
    else
        bernoulli(block, dtype_bytes(dtype), narrow(dtype, 1), distribution->p);
}

static inline void fill_f64(struct block block, const struct distribution *distribution) {
    if (distribution->kind == KIND_UNIFORM)
        uniform_f64(block, distribution->low, distribution->high);
    else if (distribution->kind == KIND_DROPOUT)
        dropout_f64(block, 1 - distribution->p);
    else
        bernoulli(block, 8, UINT64_C(0x3ff) << 52, distribution->p);
}

static inline void fill_integer(struct block block, const struct distribution *distribution,
                                int bytes) {
    if (distribution->kind == KIND_RANDINT)
        randint(block, bytes, (uint64_t)distribution->integer_low, range_of(distribution));
    else
        bernoulli(block, bytes, 1, distribution->p);
}

/* Each case passes a constant, and so gets loops of its own. */
static inline void transform(struct block block, const struct distribution *distribution,
                             seedd_dtype dtype) {
    switch (dtype) {
    case SEEDD_F32:
        fill_narrow(block, distribution, SEEDD_F32);
        break;
    case SEEDD_F16:
        fill_narrow(block, distribution, SEEDD_F16);
        break;
    case SEEDD_BF16:
        fill_narrow(block, distribution, SEEDD_BF16);
        break;
    case SEEDD_F64:
        fill_f64(block, distribution);
        break;
    case SEEDD_I64:
        fill_integer(block, distribution, 8);
        break;
    case SEEDD_I32:
        fill_integer(block, distribution, 4);
        break;
    case SEEDD_I16:
        bernoulli(block, 2, 1, distribution->p);
        break;
    default:
        bernoulli(block, 1, 1, distribution->p);
    }
}

static size_t words_per_element(const struct distribution *distribution, seedd_dtype dtype) {
    if (distribution->kind == KIND_UNIFORM)
        return dtype == SEEDD_F64 ? 2 : 1;
    if (distribution->kind == KIND_RANDINT)
        return range_of(distribution) < WIDE_RANGE ? 1 : 2;
    return 2;
}

static inline void fill(struct twister *twister, const struct distribution *distribution,
                        seedd_dtype dtype, const void *in, void *out, size_t count) {
    alignas(64) uint32_t words[2 * TORCH_FILL_ELEMENTS];
    size_t word_count = count * words_per_element(distribution, dtype);
    /* Dropout at 0 and at 1 draws nothing. */
    if (distribution->kind == KIND_DROPOUT && distribution->p == 0) {
        memmove(out, in, count * dtype_bytes(dtype));
        return;
    }
    if (distribution->kind == KIND_DROPOUT && distribution->p == 1)
        memset(words, 0, word_count * sizeof *words);
    else
        twister_draw(twister, words, word_count);
    transform((struct block){words, in, out, count}, distribution, dtype);
}

VECTORIZE(torch_fill, fill,
          (struct twister * twister, const struct distribution *distribution, seedd_dtype dtype,
           const void *in, void *out, size_t count),
          twister, distribution, dtype, in, out, count)
