/* Logarithms and polynomials from correctly rounded operations alone. */
#pragma once

#include "kernels/lanes/lanes.h"
#include "kernels/transforms/coefficients.h"

#define TERMS(coefficients) ((int)(sizeof(coefficients) / sizeof(real)))

/* Horner's rule; the constant term comes first. */
LANES_INLINE reals polynomial(reals x, const real *coefficients, int terms) {
    reals sum = splat(coefficients[terms - 1]);
    UNROLLED
    for (int power = terms - 2; power >= 0; power--)
        sum = multiply_add(sum, x, splat(coefficients[power]));
    return sum;
}

/* A word stands for the fraction odd_numerator(w) * FRACTION_UNIT, which is never 0 or 1. */
#define FRACTION_UNIT BY_PRECISION(0x1p-31F, 0x1p-63)

LANES_INLINE words odd_numerator(words w) {
    return w >> 1 | 1U;
}

/* Writes a positive normal x as (1 - gap) * 2^-halvings, with 1 - gap in [sqrt(1/2), sqrt(2)).
 * `extra` is added to the halvings. */
LANES_INLINE void split_binade(reals x, int extra, reals *gap, words *halvings) {
    const word root_half = BY_PRECISION(0x3f3504f3U, 0x3fe6a09e667f3bcdU);
    const word bias = BY_PRECISION(127U, 1023U);
    words moved = bits_of(x) + ((bias << FRACTION_BITS) - root_half);
    *halvings = (bias + (word)extra) - (moved >> FRACTION_BITS);
    *gap = (real)1 - real_of((moved & (((word)1 << FRACTION_BITS) - 1)) + root_half);
}

LANES_INLINE reals join_logarithm(reals gap, words halvings) {
    const real series[] = {BY_PRECISION(LOG_32, LOG_64)};
    reals near_one = multiply_add(gap * gap, polynomial(gap, series, TERMS(series)), gap);
    return multiply_add(from_signed(halvings), splat((real)0x1.62e42fefa39efp-1), near_one);
}

LANES_INLINE reals minus_log(reals x) {
    reals gap;
    words halvings;
    split_binade(x, 0, &gap, &halvings);
    return join_logarithm(gap, halvings);
}

/* Minus the logarithm of a word's fraction. Close to 1 the fraction itself would round away the
 * bits that matter, so the gap comes from the integer. */
LANES_INLINE reals minus_log_fraction(words w) {
    words numerator = odd_numerator(w);
    reals gap;
    words halvings;
    split_binade(from_signed(numerator), REAL_BITS - 1, &gap, &halvings);
    gap = if_negative(halvings - 1U, from_signed(TOP_BIT - numerator) * FRACTION_UNIT, gap);
    return join_logarithm(gap, halvings);
}
