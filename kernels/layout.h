/* Gives each element of a tensor its address: a sample and an index. */
#pragma once

#include "kernels/plan.h"

/* Tensors and shard are known to be good; all arrays have `ndim` numbers. */
struct layout {
    int ndim;
    const int64_t *shape, *global_shape, *origin;
    const int64_t *out_strides, *in_strides; /* in elements; the second is NULL without an input */
    int64_t longest_sample;                  /* of a ragged batch */
};

/* Fills in the plan's box from its rows and element sizes. Returns -1, or an axis whose
 * coordinates do not fit into the index. */
int layout_plan(const struct layout *layout, struct draw_plan *plan);

/* The bits of the index that an axis gets, in a sample of `axes` axes. */
static inline int layout_field_bits(int axes, bool is_last) {
    return 64 / axes + (is_last ? 64 % axes : 0);
}
