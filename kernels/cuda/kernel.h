/* Defines a GPU kernel in C. One source is compiled by nvcc, for the host by the tests' stand-in
 * runtime (GPU_EMULATED), and to nothing in a build without CUDA:
 *
 *     GPU_KERNEL(gpu_fill, struct fill_params) {
 *         for (uint64_t i = thread.index; i < params->count; i += thread.count)
 *             params->out[i] = params->value;
 *     }
 *
 * The name becomes a handle for device_launch. Emulated threads run one after another, so a kernel
 * has no barrier or shared memory. */
#pragma once

#include <stdint.h>

#include "kernels/cuda/grid.h"
#include "kernels/multiply_high.h"

#define GPU_BODY(name, type)                                                                       \
    GPU_FUNCTION void name##_body(const type *params, struct gpu_thread thread)

#if defined(__CUDACC__)

#define GPU_FUNCTION static __device__ __forceinline__
#define GPU_UNROLL _Pragma("unroll")
#define GPU_NO_UNROLL _Pragma("unroll 1")
#define GPU_ENTRY(name, type)                                                                      \
    extern "C" __global__ void __launch_bounds__(GPU_BLOCK_THREADS)                                \
        name##_entry(const __grid_constant__ type params) {                                        \
        struct gpu_thread thread = {blockIdx.x * GPU_BLOCK_THREADS + threadIdx.x,                  \
                                    gridDim.x * GPU_BLOCK_THREADS};                                \
        name##_body(&params, thread);                                                              \
    }                                                                                              \
    extern "C" const gpu_kernel name = (gpu_kernel)name##_entry;

#else

#define GPU_FUNCTION [[maybe_unused]] static inline
#define GPU_UNROLL
#define GPU_NO_UNROLL

#ifdef GPU_EMULATED
#include "tests/standin/entry.h"
#else
#define GPU_ENTRY(name, type) const gpu_kernel name = nullptr;
#endif

#endif

#define GPU_KERNEL(name, type)                                                                     \
    static_assert(sizeof(type) <= GPU_PARAMS_BYTES, "too large for kernel parameters");            \
    GPU_BODY(name, type);                                                                          \
    GPU_ENTRY(name, type)                                                                          \
    GPU_BODY(name, type)

/* The widest load and store. Under UBSan a misaligned one fails as it would on a GPU. */
typedef struct __attribute__((aligned(16), may_alias)) {
    uint32_t word[4];
} gpu_wide;

/* Reads memory that no thread of the kernel writes. */
GPU_FUNCTION gpu_wide gpu_load_wide(const void *address) {
#ifdef __CUDACC__
    uint4 words = __ldg((const uint4 *)address);
    gpu_wide wide = {{words.x, words.y, words.z, words.w}};
    return wide;
#else
    return *(const gpu_wide *)address;
#endif
}

/* Adds each thread's value to `sum`. All 32 threads of a warp call it together, with one `sum`. */
GPU_FUNCTION void gpu_add_from_warp(uint64_t *sum, uint64_t value) {
#ifdef __CUDACC__
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(0xFFFFFFFFU, value, distance);
    if (threadIdx.x % 32 == 0)
        atomicAdd((unsigned long long *)sum, value);
#else
    *sum += value;
#endif
}

/* For a dividend below 2^63. */
GPU_FUNCTION uint64_t gpu_divide(uint64_t dividend, const struct gpu_divisor *divisor) {
    return (multiply_high(dividend, divisor->multiplier) + dividend) >> divisor->shift;
}

GPU_FUNCTION uint32_t gpu_divide_32(uint32_t dividend, const struct gpu_divisor_32 *divisor) {
    uint32_t high = (uint32_t)((uint64_t)dividend * divisor->multiplier >> 32);
    return (high + dividend) >> divisor->shift;
}

GPU_FUNCTION char *gpu_memory_at(uintptr_t address) {
#ifdef __CUDACC__
    return (char *)__cvta_global_to_generic(address);
#else
    return (char *)address;
#endif
}
