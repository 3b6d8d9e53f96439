#pragma once

#include "kernels/transforms/elementary.h"
#include "kernels/transforms/transform.h"

TRANSFORM(exponential) {
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        reals x = minus_log(split_fraction(load_words(random, i))) * (real)p->scale;
        store_reals(out, i, keep_inside(p, x), dtype);
    }
}
