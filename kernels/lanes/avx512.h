/* AVX-512 F, BW, DQ and VL. Include lanes.h instead. */
#pragma once

#include <immintrin.h>

#define VECTOR_BYTES 64
#define WIDE(name) _mm512_##name
#define WHOLE __m512i
#define SINGLES __m512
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

LANES_INLINE void stream_words(void *aligned, words w) {
    _mm512_stream_si512(aligned, (__m512i)w);
}
