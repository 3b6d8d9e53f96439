/* AVX2 with FMA and F16C. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

#define VECTOR_BYTES 32
#define WIDE(name) _mm256_##name
#include "kernels/lanes/x86.h"

LANES_INLINE reals from_signed(words w) {
#if REAL_BITS == 32
    return _mm256_cvtepi32_ps((__m256i)w);
#else
    /* There is no such instruction. Each half goes exactly into the fraction of a power of two, and
     * only the last addition rounds. */
    reals high = real_of((w ^ TOP_BIT) >> 32 | bits_of(splat(0x1p84)));
    reals low = real_of((w & UINT32_MAX) | bits_of(splat(0x1p52)));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#endif
}

LANES_INLINE bool any_negative(words w) {
    return ON_REALS(movemask)((reals)w) != 0;
}

LANES_INLINE reals if_negative(words w, reals then, reals otherwise) {
    return ON_REALS(blendv)(otherwise, then, (reals)w);
}

LANES_INLINE words load_shorts(const void *from) {
    return (words)BY_PRECISION(_mm256_cvtepu16_epi32(_mm_loadu_si128(from)),
                               _mm256_cvtepu16_epi64(_mm_loadl_epi64(from)));
}

#if REAL_BITS == 32
LANES_INLINE words scale_word(words w, uint32_t factor) {
    __m256i factors = _mm256_set1_epi32((int)factor);
    __m256i even = _mm256_mul_epu32((__m256i)w, factors);
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)w, 32), factors);
    return (words)_mm256_blend_epi32(odd, _mm256_srli_epi64(even, 32), 0x55);
}

#define LANES_ROUND_F16
LANES_INLINE void store_shorts(void *to, words w) {
    _mm_storeu_si128(to, _mm_packus_epi32(_mm256_castsi256_si128((__m256i)w),
                                          _mm256_extracti128_si256((__m256i)w, 1)));
}

LANES_INLINE reals load_f16(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

LANES_INLINE void store_f16(void *to, reals x) {
    _mm_storeu_si128(to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
#endif

/* Words are packed, which halves the XORs. Gathering the high products exchanges the middle two of
 * every four lanes. Words 1 and 3 are kept in that exchanged order, so that each round's operands
 * line up with no further shuffle. */
#define COUNTER_LANE_COUNT 8
typedef uint32_t counter_lanes __attribute__((vector_size(32)));

LANES_INLINE counter_lanes counter_splat(uint32_t x) {
    return (counter_lanes)_mm256_set1_epi32((int)x);
}

LANES_INLINE void counter_multiply(counter_lanes x, uint32_t factor, counter_lanes *high,
                                   counter_lanes *low) {
    __m256i factors = (__m256i)counter_splat(factor);
    __m256i even = _mm256_mul_epu32((__m256i)x, factors);
    __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64((__m256i)x, 32), factors);
    *high = (counter_lanes)_mm256_shuffle_ps((__m256)even, (__m256)odd, 0xdd);
    *low = (counter_lanes)_mm256_mullo_epi32((__m256i)x, factors);
}

LANES_INLINE counter_lanes counter_load(const uint32_t *from, int position) {
    __m256i order = position % 2 ? _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7)
                                 : _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7);
    return (counter_lanes)_mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)from),
                                                      order);
}

LANES_INLINE void counter_store(uint32_t *to, const counter_lanes x[4]) {
    __m256i second = _mm256_shuffle_epi32((__m256i)x[1], 0xd8);
    __m256i fourth = _mm256_shuffle_epi32((__m256i)x[3], 0xd8);
    __m256i front_low = _mm256_unpacklo_epi32((__m256i)x[0], second);
    __m256i front_high = _mm256_unpackhi_epi32((__m256i)x[0], second);
    __m256i back_low = _mm256_unpacklo_epi32((__m256i)x[2], fourth);
    __m256i back_high = _mm256_unpackhi_epi32((__m256i)x[2], fourth);
    _mm256_storeu_si256((__m256i *)to, _mm256_unpacklo_epi64(front_low, back_low));
    _mm256_storeu_si256((__m256i *)to + 1, _mm256_unpackhi_epi64(front_low, back_low));
    _mm256_storeu_si256((__m256i *)to + 2, _mm256_unpacklo_epi64(front_high, back_high));
    _mm256_storeu_si256((__m256i *)to + 3, _mm256_unpackhi_epi64(front_high, back_high));
}

#define LANES_STREAM
LANES_INLINE void stream_words(void *aligned, words w) {
    _mm256_stream_si256(aligned, (__m256i)w);
}
