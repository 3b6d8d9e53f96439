/* The CUDA runtime, as the rest of the library uses it. Without CUDA in the build, or without a
 * driver, calls fail with a message that says so. `stream` is a cudaStream_t. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>
#include <seedd/tensor.h>

#include "kernels/cuda/grid.h"

/* Makes GPU `index` current. Every other call below, but the two checks, needs that. */
seedd_status device_enter(int32_t index, void **previous);
void device_leave(void *previous);

/* Refuses host memory passed as a GPU's, the reverse, and another GPU's memory. For a host pointer
 * it is cheap, and never starts CUDA in a process that has not. */
seedd_status device_check_pointer(const void *pointer, seedd_device claimed, const char *role);

/* The same for memory that a kernel will touch, where a misaligned access would end every use of
 * CUDA in the process. */
seedd_status device_check_aligned(const void *pointer, int alignment, seedd_device claimed,
                                  const char *role);

seedd_status device_allocate(size_t bytes, void **pointer);
/* Waits for all work on the GPU. */
void device_free(void *pointer);

/* Memory for the work that is enqueued between the two calls. Neither waits. The second also takes
 * memory from device_allocate. */
seedd_status device_allocate_on_stream(size_t bytes, void **pointer, void *stream);
void device_free_on_stream(void *pointer, void *stream);

/* Enqueues a kernel on a grid of at most `threads`, rounded up to whole blocks, so the kernel must
 * loop. `params` is copied before the call returns. */
seedd_status device_launch(gpu_kernel kernel, const void *params, uint64_t threads, void *stream);

/* Enqueues a copy in any direction. Host memory must outlive it. */
seedd_status device_copy(void *to, const void *from, size_t bytes, void *stream);

/* Enqueues a copy between a strided device tensor and row-major device memory. */
seedd_status device_pack(const seedd_tensor *tensor, void *packed, void *stream);
seedd_status device_unpack(const void *packed, const seedd_tensor *tensor, void *stream);

/* Enqueues a copy of row-major host memory into a device tensor. It takes over `block`, from
 * malloc, and frees it once the copy has ended, or on failure. A capturing stream is an error. */
seedd_status device_upload_owned(void *block, const seedd_tensor *tensor, void *stream);

/* cudaStreamPerThread names another stream in each thread. It becomes the legacy default stream,
 * which is ordered with all of them. */
void *device_stream_for_any_thread(void *stream);

seedd_status device_stream_capturing(void *stream, bool *capturing);
seedd_status device_stream_done(void *stream, bool *done);
seedd_status device_stream_wait(void *stream);
