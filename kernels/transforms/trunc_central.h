/* The truncated normal in f32, by inverse CDF, for bounds that keep much of the mass. */
#pragma once

#include "kernels/transforms/elementary.h"
#include "kernels/transforms/transform.h"

/* With t = 2P - 1, the quantile is t times a smooth function of -log(1 - t^2). Both tail masses are
 * worked out from their own ends, so that neither loses bits near 1. */
TRANSFORM(trunc_central) {
    const real centre_series[] = {CENTRE_32};
    const real tail_series[] = {TAIL_32};
    reals mass = splat((real)p->central.mass * FRACTION_UNIT);
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        words numerator = odd_numerator(load_words(random, i));
        reals below = multiply_add(from_signed(numerator), mass, splat((real)p->central.below));
        reals above =
            multiply_add(from_signed(TOP_BIT - numerator), mass, splat((real)p->central.above));
        reals t = multiply_add(from_signed(numerator - TOP_BIT / 2), mass,
                               splat((real)p->central.balance));
        reals depth = minus_log(split_real(below * above));

        reals ratio = polynomial(depth - 2.5F, centre_series, TERMS(centre_series));
        words in_tail = bits_of(5.0F - depth);
        if (any_negative(in_tail)) {
            reals root = square_root(larger(depth, splat(5))) - 3.5F;
            ratio = if_negative(in_tail, polynomial(root, tail_series, TERMS(tail_series)), ratio);
        }
        store_reals(out, i, keep_inside(p, scale_and_shift(p, t * ratio)), dtype);
    }
}
