/* The runtime of a build without CUDA: every call fails, and the message says why. */
#include <cuda_runtime_api.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define CUDA_REFUSE_CALL(name, ...)                                                                \
    cudaError_t name(__VA_ARGS__) {                                                                \
        return cudaErrorNotSupported;                                                              \
    }
CUDA_RUNTIME_CALLS(CUDA_REFUSE_CALL)

const char *cudaGetErrorString(cudaError_t error) {
    return "this seedd was built without CUDA; build it with nvcc on the PATH";
}
