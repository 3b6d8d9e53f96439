/* AVX-512 F, BW, DQ and VL. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

#define VECTOR_BYTES 64
#define WIDE(name) _mm512_##name
#include "kernels/lanes/x86.h"

#define SIGN_MASK(w) BY_PRECISION(_mm512_movepi32_mask, _mm512_movepi64_mask)((__m512i)(w))

LANES_INLINE reals from_signed(words w) {
    return __builtin_convertvector((signed_words)w, reals);
}

LANES_INLINE bool any_negative(words w) {
    return SIGN_MASK(w) != 0;
}

LANES_INLINE reals if_negative(words w, reals then, reals otherwise) {
    return ON_REALS(mask_blend)(SIGN_MASK(w), otherwise, then);
}

LANES_INLINE words load_shorts(const void *from) {
    return (words)BY_PRECISION(_mm512_cvtepu16_epi32(_mm256_loadu_si256(from)),
                               _mm512_cvtepu16_epi64(_mm_loadu_si128(from)));
}

#if REAL_BITS == 32
LANES_INLINE words scale_word(words w, uint32_t factor) {
    __m512i factors = _mm512_set1_epi32((int)factor);
    __m512i even = _mm512_mul_epu32((__m512i)w, factors);
    __m512i odd = _mm512_mul_epu32(_mm512_shuffle_epi32((__m512i)w, _MM_PERM_CDAB), factors);
    return (words)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB);
}

#define LANES_ROUND_F16
LANES_INLINE void store_shorts(void *to, words w) {
    _mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)w));
}

LANES_INLINE reals load_f16(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

LANES_INLINE void store_f16(void *to, reals x) {
    _mm256_storeu_si256(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}
#endif

/* Each word sits in the low half of a 64-bit lane, where the multiplier wants it. The high halves
 * hold garbage. */
#define COUNTER_LANE_COUNT 8
typedef uint64_t counter_lanes __attribute__((vector_size(64)));

LANES_INLINE counter_lanes counter_splat(uint32_t x) {
    return (counter_lanes)_mm512_set1_epi32((int)x);
}

LANES_INLINE void counter_multiply(counter_lanes x, uint32_t factor, counter_lanes *high,
                                   counter_lanes *low) {
    *low = (counter_lanes)_mm512_mul_epu32((__m512i)x, (__m512i)counter_splat(factor));
    *high = (counter_lanes)_mm512_shuffle_epi32((__m512i)*low, _MM_PERM_CDAB);
}

LANES_INLINE counter_lanes counter_load(const uint32_t *from, int position) {
    (void)position;
    return (counter_lanes)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)from));
}

LANES_INLINE void counter_store(uint32_t *to, const counter_lanes x[4]) {
    __m512i pair = _mm512_setr_epi32(0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30);
    __m512i front = _mm512_permutex2var_epi32((__m512i)x[0], pair, (__m512i)x[1]);
    __m512i back = _mm512_permutex2var_epi32((__m512i)x[2], pair, (__m512i)x[3]);
    __m512i first = _mm512_setr_epi64(0, 8, 1, 9, 2, 10, 3, 11);
    _mm512_storeu_si512(to, _mm512_permutex2var_epi64(front, first, back));
    _mm512_storeu_si512(to + 16, _mm512_permutex2var_epi64(front, first + 4, back));
}

#define LANES_STREAM
LANES_INLINE void stream_words(void *aligned, words w) {
    _mm512_stream_si512(aligned, (__m512i)w);
}
