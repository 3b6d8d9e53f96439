#include "client/device/device.h"

#include "client/device/driver.h"
#include "client/device/runtime.h"
#include "proto/error.h"

enum {
    /* Several times what fits at once, so that the last blocks leave little of the GPU idle, and a
     * multiple of most occupancies. */
    BLOCKS_PER_MULTIPROCESSOR = 24
};

seedd_status runtime_status(cudaError_t error, const char *action) {
    if (error == cudaSuccess)
        return SEEDD_OK;
    if (error == cudaErrorInsufficientDriver)
        return FAIL(SEEDD_ERROR_DEVICE,
                    "cannot %s: there is no NVIDIA driver, or it is older than the CUDA toolkit "
                    "that built seedd",
                    action);
    return FAIL(error == cudaErrorMemoryAllocation ? SEEDD_ERROR_MEMORY : SEEDD_ERROR_DEVICE,
                "cannot %s: %s", action, cudaGetErrorString(error));
}

/* The way back is by context. cudaSetDevice would replace one that the caller made with the GPU's
 * primary one, and give a thread that had none a context on GPU 0, of hundreds of MiB. */
seedd_status device_enter(int32_t index, void **previous) {
    int current = 0;
    TRY(runtime_status(cudaGetDevice(&current), "use a GPU"));
    if (!driver_find())
        return FAIL(SEEDD_ERROR_DEVICE, "cannot use a GPU: CUDA runs, but not from libcuda.so");
    *previous = driver_get_context();
    if (*previous && current == index)
        return SEEDD_OK;
    cudaError_t error = cudaSetDevice(index);
    if (error == cudaErrorInvalidDevice)
        return FAIL(SEEDD_ERROR_DEVICE, "this process sees no GPU %d", index);
    return runtime_status(error, "select the GPU");
}

void device_leave(void *previous) {
    if (driver_get_context() != previous)
        driver_set_context(previous);
}

seedd_status device_check_pointer(const void *pointer, seedd_device claimed, const char *role) {
    if (!pointer)
        return SEEDD_OK;
    int32_t owner = 0;
    enum memory_kind kind = driver_memory_kind(pointer, &owner);
    if (kind == MEMORY_DEVICE && claimed.type == SEEDD_HOST)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is marked as host memory, but is on GPU %d", role,
                    owner);
    if (kind == MEMORY_DEVICE && claimed.index != owner)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is marked as on GPU %d, but is on GPU %d", role,
                    claimed.index, owner);
    if (kind == MEMORY_HOST && claimed.type == SEEDD_CUDA) {
        /* If CUDA cannot run at all, that is the better message. */
        int count = 0;
        TRY(runtime_status(cudaGetDeviceCount(&count), "use a GPU"));
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is marked as on GPU %d, but is host memory", role,
                    claimed.index);
    }
    return SEEDD_OK;
}

seedd_status device_check_aligned(const void *pointer, int alignment, seedd_device claimed,
                                  const char *role) {
    TRY(device_check_pointer(pointer, claimed, role));
    if (claimed.type == SEEDD_CUDA && (uintptr_t)pointer % alignment != 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "on a GPU, %s must be aligned to %d bytes", role,
                    alignment);
    return SEEDD_OK;
}

seedd_status device_allocate(size_t bytes, void **pointer) {
    return runtime_status(cudaMalloc(pointer, bytes), "allocate GPU memory");
}

void device_free(void *pointer) {
    if (pointer)
        cudaFree(pointer);
}

seedd_status device_allocate_on_stream(size_t bytes, void **pointer, void *stream) {
    return runtime_status(cudaMallocAsync(pointer, bytes, stream), "allocate GPU memory");
}

void device_free_on_stream(void *pointer, void *stream) {
    cudaFreeAsync(pointer, stream);
}

seedd_status device_launch(gpu_kernel kernel, const void *params, uint64_t threads, void *stream) {
    if (threads == 0)
        return SEEDD_OK;
    uint64_t blocks = (threads - 1) / GPU_BLOCK_THREADS + 1;
    if (blocks > BLOCKS_PER_MULTIPROCESSOR) {
        int index = 0;
        int multiprocessors = 0;
        TRY(runtime_status(cudaGetDevice(&index), "use a GPU"));
        TRY(runtime_status(
            cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, index),
            "ask for the GPU's size"));
        uint64_t most = (uint64_t)multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
        blocks = blocks < most ? blocks : most;
    }
    dim3 grid = {(unsigned)blocks, 1, 1};
    dim3 block = {GPU_BLOCK_THREADS, 1, 1};
    void *arguments[] = {(void *)params};
    return runtime_status(cudaLaunchKernel(kernel, grid, block, arguments, 0, stream),
                          "launch a kernel");
}

void *device_stream_for_any_thread(void *stream) {
    return stream == cudaStreamPerThread ? nullptr : stream;
}

seedd_status device_stream_capturing(void *stream, bool *capturing) {
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY(runtime_status(cudaStreamIsCapturing(stream, &capture), "use the CUDA stream"));
    *capturing = capture != cudaStreamCaptureStatusNone;
    return SEEDD_OK;
}

seedd_status device_stream_done(void *stream, bool *done) {
    cudaError_t error = cudaStreamQuery(stream);
    *done = error == cudaSuccess;
    return error == cudaErrorNotReady ? SEEDD_OK : runtime_status(error, "query the CUDA stream");
}

seedd_status device_stream_wait(void *stream) {
    return runtime_status(cudaStreamSynchronize(stream), "wait for the CUDA stream");
}
