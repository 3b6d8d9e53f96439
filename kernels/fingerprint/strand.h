/* The hash of one strand. A `strands` value holds four 32-bit words for each of one or more
 * strands: as many as the instruction set that this is compiled for takes at once. */
#pragma once

#include <stdint.h>

#include "kernels/cuda/kernel.h"

#define STRAND_MULTIPLIER_0 0xD2511F53U
#define STRAND_MULTIPLIER_1 0xCD9E8D57U

#if defined(STRANDS_AVX2) || defined(STRANDS_AVX512)
#include <immintrin.h>

#ifdef STRANDS_AVX512
typedef __m512i strands;
#define VECTOR(operation) _mm512_##operation
#else
typedef __m256i strands;
#define VECTOR(operation) _mm256_##operation
#endif

GPU_FUNCTION strands strands_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    strands repeated = {};
    for (unsigned i = 0; i < sizeof repeated / sizeof repeated[0]; i++)
        repeated[i] = (long long)(i % 2 ? (uint64_t)d << 32 | c : (uint64_t)b << 32 | a);
    return repeated;
}

GPU_FUNCTION strands strands_xor(strands x, strands y) {
    return x ^ y;
}

GPU_FUNCTION strands strands_add(strands x, strands y) {
    return VECTOR(add_epi32)(x, y);
}

GPU_FUNCTION strands strands_mix(strands x) {
    strands products =
        VECTOR(mul_epu32)(x, strands_of(STRAND_MULTIPLIER_0, 0, STRAND_MULTIPLIER_1, 0));
    return VECTOR(shuffle_epi32)(products, _MM_SHUFFLE(0, 1, 2, 3)) ^ VECTOR(srli_epi64)(x, 32);
}

#elif defined(STRANDS_NEON)
#include <arm_neon.h>

typedef uint32x4_t strands;

GPU_FUNCTION strands strands_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return (strands){a, b, c, d};
}

GPU_FUNCTION strands strands_xor(strands x, strands y) {
    return x ^ y;
}

GPU_FUNCTION strands strands_add(strands x, strands y) {
    return x + y;
}

GPU_FUNCTION strands strands_mix(strands x) {
    uint64x2_t pairs = (uint64x2_t)x;
    strands products = (strands)vmull_u32(vmovn_u64(pairs),
                                          (uint32x2_t){STRAND_MULTIPLIER_0, STRAND_MULTIPLIER_1});
    return vrev64q_u32(vextq_u32(products, products, 2)) ^ (strands)(pairs >> 32);
}

#else

typedef struct {
    uint32_t a, b, c, d;
} strands;

GPU_FUNCTION strands strands_of(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    strands words = {a, b, c, d};
    return words;
}

GPU_FUNCTION strands strands_xor(strands x, strands y) {
    return strands_of(x.a ^ y.a, x.b ^ y.b, x.c ^ y.c, x.d ^ y.d);
}

GPU_FUNCTION strands strands_add(strands x, strands y) {
    return strands_of(x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d);
}

/* One Philox round without its key. It is a permutation, so no difference is ever lost. */
GPU_FUNCTION strands strands_mix(strands x) {
    uint64_t first = (uint64_t)x.a * STRAND_MULTIPLIER_0;
    uint64_t second = (uint64_t)x.c * STRAND_MULTIPLIER_1;
    return strands_of((uint32_t)(second >> 32) ^ x.b, (uint32_t)second,
                      (uint32_t)(first >> 32) ^ x.d, (uint32_t)first);
}

#endif

/* The first digits of pi. From zero, a run of zeros would mix nothing. */
GPU_FUNCTION strands strands_start(void) {
    return strands_of(0x243F6A88U, 0x85A308D3U, 0x13198A2EU, 0x03707344U);
}

/* Three rounds put every word through two multiplications before the next stripe could cancel it.
 */
GPU_FUNCTION strands strands_absorb(strands state, strands data) {
    return strands_mix(strands_mix(strands_mix(strands_xor(state, data))));
}

GPU_FUNCTION strands strands_key(uint64_t number) {
    return strands_of((uint32_t)number, 0, (uint32_t)(number >> 32), 0);
}

/* Philox4x32-10, with the state as the counter and the strand's number as the key. */
GPU_FUNCTION strands strands_finish(strands state, strands key) {
    for (int round = 0; round < 10; round++) {
        state = strands_xor(strands_mix(state), key);
        key = strands_add(key, strands_of(0x9E3779B9U, 0, 0xBB67AE85U, 0));
    }
    return state;
}
