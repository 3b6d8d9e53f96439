#pragma once

#include "kernels/transforms/transform.h"

TRANSFORM(uniform) {
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        words top = load_words(random, i) >> (REAL_BITS - FRACTION_BITS - 1);
        reals x = scale_and_shift(p, from_signed(top) * BY_PRECISION(0x1p-24F, 0x1p-53));
        /* In the working precision x starts at the lower bound. */
        x = IS_HALF(dtype) ? keep_inside(p, x) : smaller(x, splat((real)p->most));
        store_reals(out, i, x, dtype);
    }
}
