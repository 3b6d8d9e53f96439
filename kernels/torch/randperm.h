/* torch.randperm on the CPU. */
#pragma once

#include "kernels/torch/twister.h"

/* Writes n integers of `bytes` bytes, 4 or 8, that lie `stride` bytes apart, with any alignment. */
void torch_randperm(struct twister *twister, void *out, int64_t n, int bytes, int64_t stride);
