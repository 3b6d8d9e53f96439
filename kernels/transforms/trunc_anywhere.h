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
    return multiply_add(distance, middle, minus_log(split_real(mills * p->anywhere.anchor_hazard)));
}

/* Starts from a hazard that grows linearly, then takes steps of third order. */
LANES_INLINE void distances_at_depths(const struct parameters *p, const reals *depth,
                                      reals *distance, size_t length) {
    real anchor_mills = 1.0 / p->anywhere.anchor_hazard;
    for (size_t v = 0; v < length; v++) {
        reals linear = depth[v] * anchor_mills;
        reals growth = multiply_add(linear, splat(1.75 * anchor_mills), splat(1));
        distance[v] = (linear + linear) / (1.0 + square_root(growth));
    }
    for (int step = 0; step < 3; step++) {
        reals mills[STAGE_VECTORS];
        reals miss[STAGE_VECTORS];
        for (size_t v = 0; v < length; v++)
            mills[v] = mills_ratio(distance[v] + p->anywhere.anchor);
        for (size_t v = 0; v < length; v++)
            miss[v] = depth[v] - tail_depth(p, distance[v], mills[v]);
        for (size_t v = 0; v < length; v++) {
            reals bend = multiply_add(distance[v] + p->anywhere.anchor, mills[v], splat(-1)) * 0.5;
            distance[v] = multiply_add(miss[v] * mills[v], multiply_add(miss[v], bend, splat(1)),
                                       distance[v]);
        }
    }
}

TRANSFORM(trunc_anywhere) {
    for (size_t start = 0; start < count; start += (size_t)LANE_COUNT * STAGE_VECTORS) {
        size_t length = stage_length(count - start, LANE_COUNT);
        reals depth[STAGE_VECTORS];
        reals distance[STAGE_VECTORS];
        words side[STAGE_VECTORS];
        for (size_t v = 0; v < length; v++) {
            words numerator = odd_numerator(load_words(random, start + v * LANE_COUNT));
            reals u = from_signed(numerator) * FRACTION_UNIT;
            reals rest = from_signed(TOP_BIT - numerator) * FRACTION_UNIT;
            reals below = multiply_add(u, splat(p->anywhere.mass), splat(p->anywhere.below));
            reals above = multiply_add(rest, splat(p->anywhere.mass), splat(p->anywhere.above));
            side[v] = bits_of(below - above);
            /* A narrow interval has no sides, and its density is a line to within rounding. */
            if (p->anywhere.narrow)
                distance[v] = multiply_add(u * rest, splat(p->anywhere.tilt), u);
            else
                depth[v] = minus_log(split_real(smaller(below, above)));
        }
        if (!p->anywhere.narrow)
            distances_at_depths(p, depth, distance, length);
        for (size_t v = 0; v < length; v++) {
            reals x = scale_and_shift(p, if_negative(side[v], -distance[v], distance[v]));
            store_reals(out, start + v * LANE_COUNT, keep_inside(p, x), dtype);
        }
    }
}
