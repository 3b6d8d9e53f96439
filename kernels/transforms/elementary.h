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

/* The number (1 - gap) * 2^-halvings, with 1 - gap between sqrt(1/2) and sqrt(2). */
struct binade {
    reals gap;
    words halvings;
};

/* Of x / 2^power, for a positive normal x that leaves the quotient below sqrt(2). */
LANES_INLINE words count_halvings(reals x, word power) {
    const word root_half = BY_PRECISION(0x3f3504f3U, 0x3fe6a09e667f3bcdU);
    return (root_half + ((power + 1) << FRACTION_BITS) - 1 - bits_of(x)) >> FRACTION_BITS;
}

LANES_INLINE struct binade split_real(reals x) {
    words halvings = count_halvings(x, 0);
    struct binade split = {(real)1 - real_of(bits_of(x) + (halvings << FRACTION_BITS)), halvings};
    return split;
}

/* Splits a word's fraction. Close to 1 the fraction itself would round away the bits that matter,
 * so the gap comes from the integer. */
LANES_INLINE struct binade split_fraction(words w) {
    words numerator = odd_numerator(w);
    words halvings = count_halvings(from_signed(numerator), REAL_BITS - 1);
    reals gap = from_signed(TOP_BIT - (numerator << halvings)) * FRACTION_UNIT;
    struct binade split = {gap, halvings};
    return split;
}

LANES_INLINE reals minus_log(struct binade x) {
    const real series[] = {BY_PRECISION(LOG_32, LOG_64)};
    reals near_one = multiply_add(x.gap * x.gap, polynomial(x.gap, series, TERMS(series)), x.gap);
    return multiply_add(from_signed(x.halvings), splat((real)0x1.62e42fefa39efp-1), near_one);
}
