/* The thin layer that every transform is written over. The build compiles a transform once for each
 * target (LANES_AVX2, LANES_AVX512, LANES_NEON, else one lane, which is also CUDA's) and each
 * precision (REAL_BITS, 32 unless set).
 *
 * A target defines LANE_COUNT, the types `reals` and `words` (unsigned, as wide), on which C's
 * operators work, and:
 *   bits_of, real_of        reinterpret
 *   from_signed             a word read as a signed integer, rounded to nearest
 *   splat, multiply_add, square_root
 *   smaller, larger         a < b ? a : b and a > b ? a : b
 *   if_negative, any_negative   by the top bit of a word
 *   unzip, zip              split neighbours into two vectors, in any order, and put them back
 *   load_shorts             16-bit numbers, one to a lane
 * With 32-bit reals, also scale_word (the high half of a product), store_shorts, load_f16 and, if
 * LANES_ROUND_F16 is set, store_f16.
 *
 * For Philox it defines `counter_lanes`, which holds one word of COUNTER_LANE_COUNT blocks, with
 * counter_splat and counter_multiply; on a CPU also counter_load and counter_store. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/halves.h"
#include "kernels/unaligned.h"

#ifndef REAL_BITS
#define REAL_BITS 32
#endif

#if REAL_BITS == 32
typedef float real;
typedef uint32_t word;
typedef int32_t signed_word;
#define BY_PRECISION(single, twice) single
#else
typedef double real;
typedef uint64_t word;
typedef int64_t signed_word;
#define BY_PRECISION(single, twice) twice
#endif

#define TOP_BIT ((word)1 << (REAL_BITS - 1))
#define FRACTION_BITS BY_PRECISION(23, 52)

#if defined(LANES_AVX512)
#include "kernels/lanes/avx512.h"
#elif defined(LANES_AVX2)
#include "kernels/lanes/avx2.h"
#elif defined(LANES_NEON)
#include "kernels/lanes/neon.h"
#else
#include "kernels/lanes/scalar.h"
#endif

/* Memory is addressed in elements from a base, and needs no alignment. */
LANES_INLINE words load_words(const void *base, size_t at) {
    words value;
    memcpy(&value, (const char *)base + at * sizeof(word), sizeof value);
    return value;
}

LANES_INLINE void store_words(void *base, size_t at, words value) {
    memcpy((char *)base + at * sizeof(word), &value, sizeof value);
}

#if !defined(LANES_AVX512) && !defined(LANES_AVX2)
/* x86 has a store that bypasses the cache. */
LANES_INLINE void stream_words(void *aligned, words w) {
    store_words(aligned, 0, w);
}
#endif
