#include "client/device/draw.h"

#include "client/device/device.h"
#include "client/device/launch.h"
#include "client/device/self_check.h"
#include "kernels/cuda/draw.h"
#include "kernels/dtype.h"
#include "proto/error.h"

static const seedd_device host = {SEEDD_HOST, 0};

seedd_status device_check_memory(const struct draw_request *request) {
    if (request->out_extent.elements == 0)
        return SEEDD_OK;
    const seedd_tensor *out = request->out;
    const seedd_tensor *in = request->in;
    const seedd_rows *rows = request->options.rows;
    TRY(device_check_aligned(out->data, dtype_bytes(out->dtype), out->device, "out"));
    if (in && in->data != out->data)
        TRY(device_check_aligned(in->data, dtype_bytes(in->dtype), out->device, "in"));
    if (rows && rows->ids)
        TRY(device_check_aligned(rows->ids, sizeof *rows->ids,
                                 rows->ids_on_device ? out->device : host, "the array of row ids"));
    if (request->options.device_address)
        TRY(device_check_aligned(request->options.device_address, alignof(seedd_address),
                                 out->device, "device_address"));
    return SEEDD_OK;
}

static seedd_status check_capture(const seedd_draw_options *options) {
    const seedd_rows *rows = options->rows;
    if (options->device_address || (rows && rows->ids && rows->ids_on_device))
        return SEEDD_OK;
    bool capturing = false;
    TRY(device_stream_capturing(options->cuda_stream, &capturing));
    if (capturing)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "this draw would replay the same values each time its CUDA graph runs: pass "
                    "device_address, or row ids in device memory");
    return SEEDD_OK;
}

seedd_status device_check_draw(const struct draw_request *request) {
    if (request->out_extent.elements == 0)
        return SEEDD_OK;
    seedd_device device = request->out->device;
    void *previous = nullptr;
    TRY(device_enter(device.index, &previous));
    seedd_status status = check_capture(&request->options);
    if (status == SEEDD_OK)
        status = self_check_once(device.index);
    device_leave(previous);
    return status;
}

seedd_status device_draw(const struct draw_plan *plan, const struct draw_request *request) {
    int32_t index = request->out->device.index;
    void *previous = nullptr;
    TRY(device_enter(index, &previous));
    struct launch_options options = {request->options.device_address, request->options.cuda_stream,
                                     DRAW_LAUNCH_ELEMENTS};
    seedd_status status = launch_draw(plan, &options);
    device_leave(previous);
    return status;
}
