#include "client/broadcast/fingerprint.h"

#include <stdlib.h>
#include <sys/param.h>

#include <seedd/broadcast.h>

#include "client/device/device.h"
#include "client/tensor.h"
#include "kernels/cuda/fingerprint.h"
#include "proto/error.h"

static seedd_status enqueue(struct fingerprint_task *tasks, const struct fingerprint_params *params,
                            void *stream) {
    size_t bytes = params->task_count * sizeof *tasks;
    TRY(device_copy(params->tasks, tasks, bytes, stream));
    TRY(device_launch(gpu_fingerprint, params,
                      tasks[params->task_count - 1].end_chunk * CHUNK_STRANDS, stream));
    return device_copy(tasks, params->tasks, bytes, stream);
}

static seedd_status run_tasks(struct fingerprint_task *tasks, size_t count, void *stream) {
    bool capturing = false;
    TRY(device_stream_capturing(stream, &capturing));
    if (capturing)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "a fingerprint waits for its stream, so it cannot be captured in a CUDA graph");
    void *on_gpu = nullptr;
    TRY(device_allocate_on_stream(count * sizeof *tasks, &on_gpu, stream));
    seedd_status status = enqueue(tasks, &(struct fingerprint_params){on_gpu, count}, stream);
    device_free_on_stream(on_gpu, stream);
    /* Also after a failure, because a copy may still be using `tasks`. */
    seedd_status waited = device_stream_wait(stream);
    return waited != SEEDD_OK ? waited : status;
}

seedd_status fingerprint_on_gpu(const struct hash_order *orders, size_t count, void *stream) {
    struct fingerprint_task *tasks = calloc(count, sizeof *tasks);
    if (!tasks)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to fingerprint %zu tensors", count);
    uint64_t chunks = 0;
    for (size_t i = 0; i < count; i++) {
        chunks += howmany(orders[i].view->bytes, CHUNK_BYTES);
        tasks[i] = (struct fingerprint_task){.view = *orders[i].view, .end_chunk = chunks};
    }
    seedd_status status = run_tasks(tasks, count, stream);
    for (size_t i = 0; i < count && status == SEEDD_OK; i++)
        *orders[i].result = fingerprint_finish(tasks[i].sum, orders[i].view->bytes);
    free(tasks);
    return status;
}

seedd_status seedd_tensor_fingerprint(const seedd_tensor *tensor, void *cuda_stream,
                                      uint64_t fingerprint[2]) {
    struct tensor_extent extent;
    TRY(tensor_check(tensor, "the tensor", &extent));
    if (!fingerprint)
        return FAIL(SEEDD_ERROR_ARGUMENT, "fingerprint is NULL");
    struct byte_view view = byte_view_of(tensor, extent.strides);
    if (view.bytes > 0)
        TRY(device_check_aligned(tensor->data, view.element_bytes, tensor->device, "the tensor"));
    struct fingerprint hash;
    if (view.bytes > 0 && tensor->device.type == SEEDD_CUDA) {
        void *previous = nullptr;
        TRY(device_enter(tensor->device.index, &previous));
        seedd_status status =
            fingerprint_on_gpu(&(struct hash_order){&view, &hash}, 1, cuda_stream);
        device_leave(previous);
        TRY(status);
    } else {
        hash = fingerprint_host(&view, isa_selected());
    }
    fingerprint[0] = hash.low;
    fingerprint[1] = hash.high;
    return SEEDD_OK;
}
