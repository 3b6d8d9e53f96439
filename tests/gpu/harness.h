/* Helpers for GPU tests. They are plain programs, because a GPU machine may lack Criterion, and
 * each is also built against the stand-in runtime, with GPU_EMULATED defined. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>

#include "tests/gpu/cuda.h"

#define REQUIRE(condition, ...) ((condition) ? (void)0 : gpu_fail(__FILE__, __LINE__, __VA_ARGS__))
#define REQUIRE_OK(call) REQUIRE((call) == SEEDD_OK, "%s: %s", #call, seedd_error_message())
#define REQUIRE_CUDA(call) gpu_require_success((call), __FILE__, __LINE__)

[[noreturn]] void gpu_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void gpu_require_success(cudaError_t error, const char *file, int line);

/* The number of GPUs. Without one the program exits with 77, which means skipped. */
int gpu_count_or_skip(void);

/* These use the current GPU and return when the copy has ended. gpu_read first waits for all work
 * on that GPU. */
void *gpu_clone(const void *host, size_t bytes);
void gpu_write(void *device, const void *host, size_t bytes);
void gpu_read(void *host, const void *device, size_t bytes);
bool gpu_equals(const void *device, const void *host, size_t bytes);
