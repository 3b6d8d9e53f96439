#include "tests/gpu/harness.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void gpu_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(1);
}

void gpu_require_success(cudaError_t error, const char *file, int line) {
    if (error != cudaSuccess)
        gpu_fail(file, line, "%s", cudaGetErrorString(error));
}

int gpu_count_or_skip(void) {
    int count = 0;
    cudaError_t error = cudaGetDeviceCount(&count);
    if (error == cudaSuccess && count > 0)
        return count;
    printf("no GPU: %s\n", cudaGetErrorString(error));
    exit(77);
}

static void copy_now(void *to, const void *from, size_t bytes) {
    REQUIRE_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, nullptr));
    REQUIRE_CUDA(cudaStreamSynchronize(nullptr));
}

void *gpu_clone(const void *host, size_t bytes) {
    void *device = nullptr;
    REQUIRE_CUDA(cudaMalloc(&device, bytes));
    copy_now(device, host, bytes);
    return device;
}

void gpu_write(void *device, const void *host, size_t bytes) {
    copy_now(device, host, bytes);
}

void gpu_read(void *host, const void *device, size_t bytes) {
    REQUIRE_CUDA(cudaDeviceSynchronize());
    copy_now(host, device, bytes);
}

bool gpu_equals(const void *device, const void *host, size_t bytes) {
    void *copy = malloc(bytes + 1);
    REQUIRE(copy, "out of memory");
    gpu_read(copy, device, bytes);
    bool equal = memcmp(copy, host, bytes) == 0;
    free(copy);
    return equal;
}
