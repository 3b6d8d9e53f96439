/* What a kernel's handle points to when the kernel is compiled for the host. */
#pragma once

#include "kernels/cuda/grid.h"

struct standin_kernel {
    void (*run)(const void *params, struct gpu_thread thread);
    size_t params_bytes;
    int launches;
};

#define GPU_ENTRY(name, type)                                                                      \
    static void name##_run(const void *params, struct gpu_thread thread) {                         \
        name##_body(params, thread);                                                               \
    }                                                                                              \
    static struct standin_kernel name##_entry = {name##_run, sizeof(type), 0};                     \
    const gpu_kernel name = &name##_entry;
