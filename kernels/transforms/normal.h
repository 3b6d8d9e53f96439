/* Box-Muller: two neighbouring words give two neighbouring values, or one complex value. */
#pragma once

#include "kernels/transforms/elementary.h"
#include "kernels/transforms/transform.h"

/* The angle covers a quarter turn. The word's two lowest bits choose the quarter: one exchanges
 * sine and cosine, the other negates both. */
LANES_INLINE void normal_pair(const struct parameters *p, words radial, words angular,
                              real odd_shift, reals *even, reals *odd) {
    const real sine_series[] = {BY_PRECISION(SINE_32, SINE_64)};
    const real cosine_series[] = {BY_PRECISION(COSINE_32, COSINE_64)};
    reals radius = square_root(minus_log_fraction(radial)) * (real)p->scale;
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

TRANSFORM(normal) {
    bool paired = dtype == SEEDD_COMPLEX64 || dtype == SEEDD_COMPLEX128;
    real odd_shift = (real)(paired ? p->shift_imaginary : p->shift);
    for (size_t i = 0; i < count << paired; i += (size_t)2 * LANE_COUNT) {
        words radial;
        words angular;
        unzip(load_words(random, i), load_words(random, i + LANE_COUNT), &radial, &angular);
        reals first;
        reals second;
        normal_pair(p, radial, angular, odd_shift, &first, &second);
        zip(first, second, &first, &second);
        store_reals(out, i, first, dtype);
        store_reals(out, i + LANE_COUNT, second, dtype);
    }
}
