/* For code that compiles both for the CPU and for CUDA, and must fold its constant arguments. */
#pragma once

#ifdef __CUDACC__
#define LANES_INLINE static __device__ __forceinline__
#define UNROLLED _Pragma("unroll")
#else
#define LANES_INLINE static inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 32")
#endif
