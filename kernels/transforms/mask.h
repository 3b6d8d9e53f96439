/* Bernoulli and dropout: 16 bits decide an element, unless they tie with the probability's. */
#pragma once

#include "kernels/transforms/transform.h"

TRANSFORM(bernoulli) {
    for (size_t i = 0; i < count; i++) {
        bool event = (uint16_t)load_integer(random, i, 2) < (uint16_t)p->mask.cut;
        store_integer(out, i, integer_bytes(dtype), event ? p->mask.one : 0);
    }
}

TRANSFORM(dropout) {
    /* Devices disagree on a NaN's payload. Every one narrows these to 0x7fff. */
    const word nan_bits = dtype == SEEDD_F16    ? 0x7fffe000U
                          : dtype == SEEDD_BF16 ? 0x7fff0000U
                                                : TOP_BIT - 1;
    const word infinity = BY_PRECISION(0xffU, (word)0x7ff) << FRACTION_BITS;
    for (size_t i = 0; i < count; i += LANE_COUNT) {
        reals kept = load_reals(in, i, dtype) * (real)p->scale;
        words is_nan = infinity - (bits_of(kept) & ~TOP_BIT);
        kept = if_negative(is_nan, real_of(bits_of(splat(0)) | nan_bits), kept);
        words dropped = load_shorts((const char *)random + 2 * i) - (word)p->mask.cut;
        store_reals(out, i, if_negative(dropped, splat(0), kept), dtype);
    }
}
