/* AVX2 with FMA and F16C. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

#define VECTOR_BYTES 32
#define WIDE(name) _mm256_##name
#define WHOLE __m256i
#define SINGLES __m256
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

LANES_INLINE void stream_words(void *aligned, words w) {
    _mm256_stream_si256(aligned, (__m256i)w);
}
