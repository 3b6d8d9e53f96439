/* Box-Muller: two neighbouring words give two neighbouring values, or one complex value. */
#pragma once

#include "kernels/transforms/elementary.h"
#include "kernels/transforms/transform.h"

/* The angle covers a quarter turn. The word's two lowest bits choose the quarter: one exchanges
 * sine and cosine, the other negates both. */
LANES_INLINE void normal_pair(const struct parameters *p, reals logarithm, words angular,
                              real odd_shift, reals *even, reals *odd) {
    const real sine_series[] = {BY_PRECISION(SINE_32, SINE_64)};
    const real cosine_series[] = {BY_PRECISION(COSINE_32, COSINE_64)};
    reals radius = square_root(logarithm) * (real)p->scale;
    radius = real_of(bits_of(radius) ^ angular << (REAL_BITS - 1));

    reals angle = from_signed(angular) * ((real)0x1.921fb54442d18p-1 * FRACTION_UNIT);
    reals square = angle * angle;
    reals sine =
        multiply_add(angle * square, polynomial(square, sine_series, TERMS(sine_series)), angle);
    reals cosine =
        multiply_add(square, polynomial(square, cosine_series, TERMS(cosine_series)), splat(1));

    words exchange = angular << (REAL_BITS - 2);
    *even = multiply_add(radius, if_negative(exchange, sine, cosine), splat((real)p->shift));
    *odd = multiply_add(radius, if_negative(exchange, cosine, sine), splat(odd_shift));
}

/* The first or the second word of each pair. */
LANES_INLINE words word_of_pairs(const void *random, size_t at, int which) {
    words pair[2];
    unzip(load_words(random, at), load_words(random, at + LANE_COUNT), &pair[0], &pair[1]);
    return pair[which];
}

TRANSFORM(normal) {
    const size_t each = (size_t)2 * LANE_COUNT;
    bool paired = dtype == SEEDD_COMPLEX64 || dtype == SEEDD_COMPLEX128;
    real odd_shift = (real)(paired ? p->shift_imaginary : p->shift);
    for (size_t start = 0; start < count << paired; start += each * STAGE_VECTORS) {
        size_t length = stage_length((count << paired) - start, each);
        struct binade radial[STAGE_VECTORS];
        reals logarithm[STAGE_VECTORS];
        for (size_t v = 0; v < length; v++)
            radial[v] = split_fraction(word_of_pairs(random, start + v * each, 0));
        for (size_t v = 0; v < length; v++)
            logarithm[v] = minus_log(radial[v]);
        for (size_t v = 0, at = start; v < length; v++, at += each) {
            reals first;
            reals second;
            normal_pair(p, logarithm[v], word_of_pairs(random, at, 1), odd_shift, &first, &second);
            zip(first, second, &first, &second);
            store_reals(out, at, first, dtype);
            store_reals(out, at + LANE_COUNT, second, dtype);
        }
    }
}
