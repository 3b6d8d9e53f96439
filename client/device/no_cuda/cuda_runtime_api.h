/* The part of the CUDA runtime's interface that the library uses, for builds without the toolkit,
 * so that the code which calls it is the same in every build. */
#pragma once

#include <stddef.h>

typedef enum {
    cudaSuccess = 0,
    cudaErrorInvalidValue = 1,
    cudaErrorMemoryAllocation = 2,
    cudaErrorInsufficientDriver = 35,
    cudaErrorNoDevice = 100,
    cudaErrorInvalidDevice = 101,
    cudaErrorInvalidResourceHandle = 400,
    cudaErrorNotReady = 600,
    cudaErrorNotSupported = 801,
    cudaErrorStreamCaptureUnsupported = 900
} cudaError_t;

enum cudaDeviceAttr {
    cudaDevAttrMultiProcessorCount = 16,
    cudaDevAttrComputeCapabilityMajor = 75,
    cudaDevAttrComputeCapabilityMinor = 76
};

enum cudaMemcpyKind {
    cudaMemcpyDefault = 4
};

enum cudaStreamCaptureMode {
    cudaStreamCaptureModeGlobal = 0,
    cudaStreamCaptureModeRelaxed = 2
};

enum cudaStreamCaptureStatus {
    cudaStreamCaptureStatusNone = 0,
    cudaStreamCaptureStatusActive = 1
};

enum {
    cudaStreamNonBlocking = 1
};

typedef struct {
    unsigned x, y, z;
} dim3;

typedef struct CUstream_st *cudaStream_t;
#define cudaStreamPerThread ((cudaStream_t)0x2)
typedef void (*cudaHostFn_t)(void *argument);

#define CUDA_RUNTIME_CALLS(X)                                                                      \
    X(cudaDeviceGetAttribute, int *value, enum cudaDeviceAttr attribute, int device)               \
    X(cudaDriverGetVersion, int *version)                                                          \
    X(cudaFree, void *pointer)                                                                     \
    X(cudaFreeAsync, void *pointer, cudaStream_t stream)                                           \
    X(cudaGetDevice, int *device)                                                                  \
    X(cudaGetDeviceCount, int *count)                                                              \
    X(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void *argument)              \
    X(cudaLaunchKernel, const void *kernel, dim3 grid, dim3 block, void **arguments,               \
      size_t shared_bytes, cudaStream_t stream)                                                    \
    X(cudaMalloc, void **pointer, size_t bytes)                                                    \
    X(cudaMallocAsync, void **pointer, size_t bytes, cudaStream_t stream)                          \
    X(cudaMemcpyAsync, void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,         \
      cudaStream_t stream)                                                                         \
    X(cudaMemsetAsync, void *pointer, int value, size_t bytes, cudaStream_t stream)                \
    X(cudaSetDevice, int device)                                                                   \
    X(cudaStreamCreateWithFlags, cudaStream_t *stream, unsigned flags)                             \
    X(cudaStreamDestroy, cudaStream_t stream)                                                      \
    X(cudaStreamIsCapturing, cudaStream_t stream, enum cudaStreamCaptureStatus *status)            \
    X(cudaStreamQuery, cudaStream_t stream)                                                        \
    X(cudaStreamSynchronize, cudaStream_t stream)                                                  \
    X(cudaThreadExchangeStreamCaptureMode, enum cudaStreamCaptureMode *mode)

#define CUDA_DECLARE_CALL(name, ...) cudaError_t name(__VA_ARGS__);
CUDA_RUNTIME_CALLS(CUDA_DECLARE_CALL)

const char *cudaGetErrorString(cudaError_t error);
