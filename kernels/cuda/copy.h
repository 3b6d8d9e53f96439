/* Copies between a strided tensor and row-major memory. */
#pragma once

#include <seedd/tensor.h>

#include "kernels/cuda/grid.h"

/* Both sides are arrays of units: elements, or parts of them where alignment demands it. */
struct copy_params {
    char *strided, *packed;
    uint64_t units;
    uint32_t unit_bytes; /* 1, 2, 4, 8 or 16 */
    bool to_packed;
    int32_t axes; /* fastest first */
    struct gpu_divisor lengths[SEEDD_MAX_DIMS + 1];
    int64_t byte_strides[SEEDD_MAX_DIMS + 1];
};

GPU_DECLARE(gpu_copy);
