/* PyTorch's element-wise CPU draws, over consecutive elements. */
#pragma once

#include <seedd/tensor.h>

#include "kernels/distribution.h"
#include "kernels/torch/twister.h"

enum {
    TORCH_FILL_ELEMENTS = 1024
};

/* Draws up to TORCH_FILL_ELEMENTS elements: uniform or dropout in a real floating dtype, randint in
 * i32 or i64, or Bernoulli in any real dtype. Only dropout reads `in`, which may be `out`. Neither
 * needs alignment. */
void torch_fill(struct twister *twister, const struct distribution *distribution, seedd_dtype dtype,
                const void *in, void *out, size_t count);
