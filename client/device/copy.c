/* The copies of device.h. */
#include "kernels/cuda/copy.h"

#include <stdlib.h>

#include "client/device/device.h"
#include "client/device/runtime.h"
#include "client/tensor.h"
#include "kernels/dtype.h"
#include "proto/error.h"

seedd_status device_copy(void *to, const void *from, size_t bytes, void *stream) {
    if (bytes == 0)
        return SEEDD_OK;
    return runtime_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream),
                          "copy GPU memory");
}

static void add_axis(struct copy_params *params, uint64_t length, int64_t byte_stride) {
    if (length == 1)
        return;
    params->lengths[params->axes] = gpu_divisor_of(length);
    params->byte_strides[params->axes++] = byte_stride;
}

static seedd_status copy_tensor(const seedd_tensor *tensor, void *packed, bool to_packed,
                                void *stream) {
    struct tensor_extent extent;
    TRY(tensor_check(tensor, "the tensor", &extent));
    int64_t element_bytes = dtype_bytes(tensor->dtype);
    uint64_t bytes = extent.elements * element_bytes;
    if (extent.row_major || bytes == 0)
        return to_packed ? device_copy(packed, tensor->data, bytes, stream)
                         : device_copy(tensor->data, packed, bytes, stream);

    uint64_t low_bits = (uintptr_t)tensor->data | (uintptr_t)packed | (uint64_t)element_bytes;
    uint32_t unit_bytes = 1U << __builtin_ctzll(low_bits);
    struct copy_params params = {.strided = tensor->data,
                                 .packed = packed,
                                 .units = bytes / unit_bytes,
                                 .unit_bytes = unit_bytes,
                                 .to_packed = to_packed};
    add_axis(&params, element_bytes / unit_bytes, unit_bytes);
    for (int axis = tensor->ndim - 1; axis >= 0; axis--)
        add_axis(&params, tensor->shape[axis], extent.strides[axis] * element_bytes);
    return device_launch(gpu_copy, &params, params.units, stream);
}

seedd_status device_pack(const seedd_tensor *tensor, void *packed, void *stream) {
    return copy_tensor(tensor, packed, true, stream);
}

seedd_status device_unpack(const void *packed, const seedd_tensor *tensor, void *stream) {
    return copy_tensor(tensor, (void *)packed, false, stream);
}

static seedd_status refuse_capture(void *stream) {
    bool capturing = false;
    TRY(device_stream_capturing(stream, &capturing));
    if (capturing)
        return FAIL(SEEDD_ERROR_UNSUPPORTED, "values made on the host cannot be captured in a CUDA "
                                             "graph: each replay would repeat them");
    return SEEDD_OK;
}

static seedd_status upload(const void *block, const seedd_tensor *tensor, void *stream) {
    struct tensor_extent extent;
    TRY(tensor_check(tensor, "the tensor", &extent));
    size_t bytes = extent.elements * dtype_bytes(tensor->dtype);
    if (extent.row_major || bytes == 0)
        return device_copy(tensor->data, block, bytes, stream);

    void *packed = nullptr;
    TRY(device_allocate_on_stream(bytes, &packed, stream));
    seedd_status status = device_copy(packed, block, bytes, stream);
    if (status == SEEDD_OK)
        status = device_unpack(packed, tensor, stream);
    device_free_on_stream(packed, stream);
    return status;
}

seedd_status device_upload_owned(void *block, const seedd_tensor *tensor, void *stream) {
    seedd_status status = refuse_capture(stream);
    if (status == SEEDD_OK) {
        status = upload(block, tensor, stream);
        if (cudaLaunchHostFunc(stream, free, block) == cudaSuccess)
            return status;
        cudaStreamSynchronize(stream);
    }
    free(block);
    return status;
}
