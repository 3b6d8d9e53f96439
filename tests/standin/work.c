/* What a stream can do: kernels, copies and host functions. */
#include <string.h>

#include "tests/standin/entry.h"
#include "tests/standin/state.h"

struct launch {
    const struct standin_kernel *kernel;
    uint32_t threads;
    bool backwards;
    alignas(16) char params[GPU_PARAMS_BYTES];
};

static bool run_grid(void *argument) {
    const struct launch *launch = argument;
    for (uint32_t i = 0; i < launch->threads; i++) {
        uint32_t index = launch->backwards ? launch->threads - 1 - i : i;
        launch->kernel->run(launch->params, (struct gpu_thread){index, launch->threads});
    }
    return true;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream) {
    LOCKED;
    if (standin_faults.failing_launches || grid.x == 0 || grid.y * grid.z != 1 ||
        block.x != GPU_BLOCK_THREADS || block.y * block.z != 1 || shared_bytes != 0)
        return cudaErrorInvalidValue;
    if (stream_device(stream) != device_in_use())
        return cudaErrorInvalidResourceHandle;
    unsigned blocks = standin_faults.blocks ? standin_faults.blocks : grid.x;
    struct launch launch = {kernel, blocks * block.x, device_in_use() % 2, {0}};
    memcpy(launch.params, arguments[0], launch.kernel->params_bytes);
    standin_counts.launches++;
    standin_counts.distinct_kernels += ((struct standin_kernel *)kernel)->launches++ == 0;
    return stream_enqueue(stream, run_grid, &launch,
                          offsetof(struct launch, params) + launch.kernel->params_bytes);
}

struct copy {
    char *to;
    const char *from; /* NULL: fill with `value` */
    size_t bytes;
    int value;
};

static bool run_copy(void *argument) {
    const struct copy *copy = argument;
    for (int device = 0; device < STANDIN_DEVICES; device++)
        memory_expose(device, true);
    if (copy->from)
        memcpy(copy->to, copy->from, copy->bytes);
    else
        memset(copy->to, copy->value, copy->bytes);
    if (standin_faults.wrong_results && memory_owner(copy->to) < 0)
        copy->to[copy->bytes / 2] ^= 1;
    for (int device = 0; device < STANDIN_DEVICES; device++)
        memory_expose(device, false);
    return true;
}

static bool in_bounds(const void *pointer, size_t bytes) {
    return memory_owner(pointer) < 0 || memory_is_allocated(pointer, bytes);
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    LOCKED;
    if (bytes == 0)
        return cudaSuccess;
    if (kind != cudaMemcpyDefault || !to || !from || !in_bounds(to, bytes) ||
        !in_bounds(from, bytes))
        return cudaErrorInvalidValue;
    standin_counts.copies++;
    struct copy copy = {to, from, bytes, 0};
    return stream_enqueue(stream, run_copy, &copy, sizeof copy);
}

cudaError_t cudaMemsetAsync(void *pointer, int value, size_t bytes, cudaStream_t stream) {
    LOCKED;
    if (!memory_is_allocated(pointer, bytes))
        return cudaErrorInvalidValue;
    struct copy copy = {pointer, nullptr, bytes, value};
    return stream_enqueue(stream, run_copy, &copy, sizeof copy);
}

struct call {
    cudaHostFn_t host_function;
    bool (*step)(void *argument);
    void *argument;
};

static bool run_call(void *argument) {
    const struct call *call = argument;
    if (call->step)
        return call->step(call->argument);
    call->host_function(call->argument);
    return true;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *argument) {
    struct call call = {.host_function = function, .argument = argument};
    return stream_enqueue(stream, run_call, &call, sizeof call);
}

cudaError_t standin_enqueue(cudaStream_t stream, bool (*step)(void *argument), void *argument) {
    struct call call = {.step = step, .argument = argument};
    return stream_enqueue(stream, run_call, &call, sizeof call);
}
