/* Hashes a list of device tensors in one launch. */
#pragma once

#include "kernels/cuda/grid.h"
#include "kernels/fingerprint/fingerprint.h"

struct fingerprint_task {
    struct byte_view view;  /* not empty */
    uint64_t end_chunk;     /* the chunks of this task and of all before it */
    struct fingerprint sum; /* of its strands; zero at the start */
};

struct fingerprint_params {
    struct fingerprint_task *tasks;
    uint64_t task_count;
};

GPU_DECLARE(gpu_fingerprint);
