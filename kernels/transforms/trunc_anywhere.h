/* The truncated normal in f64, by inverse CDF, for any bounds. It finds the distance from an
 * anchor, the point of the interval nearest the mean, and uses only ratios of tail masses: nothing
 * underflows in a far tail, and nothing cancels against a far mean. */
#pragma once

#include "kernels/transforms/elementary.h"
#include "kernels/transforms/transform.h"

/* The normal's tail mass beyond x >= 0, over its density there. */
LANES_INLINE reals mills_ratio(reals x) {
    const real series[] = {MILLS_64};
    reals inverse = 1.0 / (x + 4.0);
    return inverse * polynomial(multiply_add(inverse, splat(-8), splat(1)), series, TERMS(series));
}

/* Minus the logarithm of the share of the anchor's tail that lies beyond anchor + distance. */
LANES_INLINE reals tail_depth(const struct parameters *p, reals distance, reals mills) {
    reals middle = multiply_add(distance, splat(0.5), splat(p->anywhere.anchor));
    return multiply_add(distance, middle, minus_log(mills * p->anywhere.anchor_hazard));
}

/* Starts from a hazard that grows linearly, then takes steps of third order. */
LANES_INLINE reals distance_at_depth(const struct parameters *p, reals depth) {
    real anchor_mills = 1.0 / p->anywhere.anchor_hazard;
    reals linear = depth * anchor_mills;
    reals growth = multiply_add(linear, splat(1.75 * anchor_mills), splat(1));
    reals distance = (linear + linear) / (1.0 + square_root(growth));
    for (int step = 0; step < 3; step++) {
        reals x = distance + p->anywhere.anchor;
        reals mills = mills_ratio(x);
        reals miss = depth - tail_depth(p, distance, mills);
        reals bend = multiply_add(x, mills, splat(-1)) * 0.5;
        distance = multiply_add(miss * mills, multiply_add(miss, bend, splat(1)), distance);
    }
    return distance;
}

TRANSFORM(trunc_anywhere) {
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        words numerator = odd_numerator(load_words(random, i));
        reals u = from_signed(numerator) * FRACTION_UNIT;
        reals rest = from_signed(TOP_BIT - numerator) * FRACTION_UNIT;
        reals x;
        if (p->anywhere.narrow) {
            /* The density is a straight line to within rounding. */
            x = multiply_add(u * rest, splat(p->anywhere.tilt), u);
        } else {
            reals below = multiply_add(u, splat(p->anywhere.mass), splat(p->anywhere.below));
            reals above = multiply_add(rest, splat(p->anywhere.mass), splat(p->anywhere.above));
            reals distance = distance_at_depth(p, minus_log(smaller(below, above)));
            x = if_negative(bits_of(below - above), -distance, distance);
        }
        store_reals(out, i, keep_inside(p, scale_and_shift(p, x)), dtype);
    }
}
