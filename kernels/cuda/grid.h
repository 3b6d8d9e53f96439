/* What a GPU kernel and the host code that launches it both know. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    GPU_BLOCK_THREADS = 256,
    GPU_PARAMS_BYTES = 4096 /* what every driver accepts */
};

/* What cudaLaunchKernel takes. */
typedef const void *gpu_kernel;

#ifdef __cplusplus
#define GPU_DECLARE(name) extern "C" const gpu_kernel name
#else
#define GPU_DECLARE(name) extern const gpu_kernel name
#endif

/* A thread's place in the whole grid. `count` is a multiple of GPU_BLOCK_THREADS. */
struct gpu_thread {
    uint32_t index, count;
};

/* A GPU has no divide instruction, so the host turns each divisor into a multiply and a shift. */
struct gpu_divisor {
    uint64_t value, multiplier;
    uint32_t shift;
};

/* For a value in [1, 2^63). */
static inline struct gpu_divisor gpu_divisor_of(uint64_t value) {
    uint32_t shift = value == 1 ? 0 : 64 - __builtin_clzll(value - 1);
    unsigned __int128 excess = (UINT64_C(1) << shift) - value;
    struct gpu_divisor divisor = {value, (uint64_t)((excess << 64) / value) + 1, shift};
    return divisor;
}

/* The same at a third of the cost, for a value and dividends below 2^31. */
struct gpu_divisor_32 {
    uint32_t value, multiplier, shift;
};

static inline struct gpu_divisor_32 gpu_divisor_32_of(uint32_t value) {
    struct gpu_divisor wide = gpu_divisor_of(value);
    struct gpu_divisor_32 divisor = {value, (uint32_t)((wide.multiplier - 1) >> 32) + 1,
                                     wide.shift};
    return divisor;
}
