/* What a torch-cpu engine holds. */
#pragma once

#include "client/torch_cpu/engine.h"
#include "kernels/torch/twister.h"

/* PyTorch keeps the second value of a normal pair. seedd draws none, but hands it back. */
struct cached_normals {
    double unused_before, f64, unused_after;
    int32_t f64_valid, padding;
    float f32;
    uint8_t f32_valid;
};

struct torch_engine {
    struct twister twister;
    uint64_t seed;
    struct cached_normals normals;
};
