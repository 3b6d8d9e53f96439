/* What AVX2 and AVX-512 share. They first set VECTOR_BYTES, WIDE(name), and the intrinsics' types
 * WHOLE and SINGLES. */
#pragma once

#include "kernels/lanes/vector.h"

#define ON_REALS(name) BY_PRECISION(WIDE(name##_ps), WIDE(name##_pd))

LANES_INLINE reals multiply_add(reals a, reals b, reals c) {
    return ON_REALS(fmadd)(a, b, c);
}

LANES_INLINE reals square_root(reals x) {
    return ON_REALS(sqrt)(x);
}

LANES_INLINE reals smaller(reals a, reals b) {
    return ON_REALS(min)(a, b);
}

LANES_INLINE reals larger(reals a, reals b) {
    return ON_REALS(max)(a, b);
}

/* Both stay inside 128-bit lanes, where shuffles are cheapest. */
LANES_INLINE void unzip(words a, words b, words *even, words *odd) {
    *even = (words)ON_REALS(shuffle)((reals)a, (reals)b, BY_PRECISION(0x88, 0));
    *odd = (words)ON_REALS(shuffle)((reals)a, (reals)b, BY_PRECISION(0xdd, (1 << LANE_COUNT) - 1));
}

LANES_INLINE void zip(reals even, reals odd, reals *a, reals *b) {
    *a = ON_REALS(unpacklo)(even, odd);
    *b = ON_REALS(unpackhi)(even, odd);
}

/* Gathering the high products exchanges the middle two of every four lanes. Words 1 and 3 are kept
 * in that exchanged order, so that each round's operands line up with no further shuffle. */
#define COUNTER_LANE_COUNT (VECTOR_BYTES / 4)
typedef uint32_t counter_lanes __attribute__((vector_size(VECTOR_BYTES)));

/* In each four lanes, lanes i and j of `a`, then k and l of `b`. */
#define PICK(a, i, j, b, k, l)                                                                     \
    (counter_lanes) WIDE(shuffle_ps)((SINGLES)(a), (SINGLES)(b), _MM_SHUFFLE(l, k, j, i))

LANES_INLINE counter_lanes counter_splat(uint32_t x) {
    return x + (counter_lanes){0};
}

LANES_INLINE void counter_multiply(counter_lanes x, uint32_t factor, counter_lanes *high,
                                   counter_lanes *low) {
    WHOLE factors = (WHOLE)counter_splat(factor);
    WHOLE even = WIDE(mul_epu32)((WHOLE)x, factors);
    WHOLE odd = WIDE(mul_epu32)((WHOLE)WIDE(movehdup_ps)((SINGLES)x), factors);
    *high = PICK(even, 1, 3, odd, 1, 3);
    *low = (counter_lanes)WIDE(mullo_epi32)((WHOLE)x, factors);
}

/* Deals the blocks out to the fours, so that storing them crosses no four either. */
LANES_INLINE counter_lanes counter_load(const uint32_t *from, int position) {
    static const uint32_t exchanged[4] = {0, 2, 1, 3};
    counter_lanes loaded;
    counter_lanes order;
    memcpy(&loaded, from, sizeof loaded);
    UNROLLED
    for (uint32_t lane = 0; lane < COUNTER_LANE_COUNT; lane++)
        order[lane] =
            (position % 2 ? exchanged[lane % 4] : lane % 4) * (COUNTER_LANE_COUNT / 4) + lane / 4;
#if VECTOR_BYTES == 64
    return (counter_lanes)_mm512_permutexvar_epi32((WHOLE)order, (WHOLE)loaded);
#else
    return (counter_lanes)_mm256_permutevar8x32_epi32((WHOLE)loaded, (WHOLE)order);
#endif
}

LANES_INLINE void counter_store(uint32_t *to, const counter_lanes x[4]) {
    counter_lanes front[2] = {PICK(x[0], 0, 1, x[1], 0, 2), PICK(x[0], 2, 3, x[1], 1, 3)};
    counter_lanes back[2] = {PICK(x[2], 0, 1, x[3], 0, 2), PICK(x[2], 2, 3, x[3], 1, 3)};
    UNROLLED
    for (size_t half = 0; half < 2; half++) {
        counter_lanes first = PICK(front[half], 0, 2, back[half], 0, 2);
        counter_lanes second = PICK(front[half], 1, 3, back[half], 1, 3);
        memcpy(to + 2 * half * COUNTER_LANE_COUNT, &first, sizeof first);
        memcpy(to + (2 * half + 1) * COUNTER_LANE_COUNT, &second, sizeof second);
    }
}
