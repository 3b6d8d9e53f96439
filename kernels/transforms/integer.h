/* Raw bits, integers in a range, and stochastic rounding. Compilers vectorise these plain loops. */
#pragma once

#include "kernels/multiply_high.h"
#include "kernels/transforms/transform.h"

/* multiply_high for a 32-bit factor, from products that vector units have. */
LANES_INLINE uint32_t scale_fraction(uint64_t fraction, uint32_t factor) {
    uint64_t low = (uint64_t)(uint32_t)fraction * factor;
    return (uint32_t)(((uint64_t)(uint32_t)(fraction >> 32) * factor + (low >> 32)) >> 32);
}

TRANSFORM(bits) {
    size_t bytes = integer_bytes(dtype);
    for (size_t i = 0; i < count; i++)
        store_integer(out, i, bytes, load_integer(random, i, bytes));
}

/* Each reads its words as a fraction and takes the whole part of fraction * range. */
#if REAL_BITS == 32
TRANSFORM(randint_32) {
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        words scaled = scale_word(load_words(random, i), (uint32_t)p->integer.range);
        if (dtype == SEEDD_I32) {
            store_words(out, i, scaled + (uint32_t)p->integer.low);
            continue;
        }
        for (size_t lane = 0; lane < LANE_COUNT; lane++)
            store_integer(out, i + lane, 8, p->integer.low + load_integer(&scaled, lane, 4));
    }
}
#endif

TRANSFORM(randint_64) {
    for (size_t i = 0; i < count; i++) {
        uint32_t above = scale_fraction(load_integer(random, i, 8), (uint32_t)p->integer.range);
        store_integer(out, i, integer_bytes(dtype), p->integer.low + above);
    }
}

TRANSFORM(randint_128) {
    for (size_t i = 0; i < count; i++) {
        uint64_t from_low = multiply_high(load_integer(random, 2 * i, 8), p->integer.range);
        uint64_t above =
            multiply_add_high(load_integer(random, 2 * i + 1, 8), p->integer.range, from_low);
        store_integer(out, i, integer_bytes(dtype), p->integer.low + above);
    }
}

TRANSFORM(round) {
    for (size_t i = 0; i < count; i++) {
        uint32_t bits = (uint32_t)load_integer(in, i, 4);
        uint32_t rounded = (bits + (uint32_t)load_integer(random, i, 2)) >> 16;
        store_integer(out, i, 2, (bits & 0x7fffffffU) > 0x7f800000U ? (uint32_t)HALF_NAN : rounded);
    }
}

/* Its words are not Philox's, but the entries that permutation.h found. */
TRANSFORM(permutation) {
    for (size_t i = 0; i < count; i++)
        store_integer(out, i, integer_bytes(dtype), load_integer(random, i, 8));
}
