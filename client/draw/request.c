#include "client/draw/request.h"

#include <inttypes.h>
#include <string.h>

#include "client/device/device.h"
#include "client/lengths.h"
#include "client/options.h"
#include "kernels/dtype.h"
#include "proto/error.h"

static seedd_status check_input(struct draw_request *request) {
    const seedd_tensor *in = request->in;
    const seedd_tensor *out = request->out;
    TRY(tensor_check(in, "in", &request->in_extent));
    size_t shape_bytes = (size_t)out->ndim * sizeof(int64_t);
    if (in->ndim != out->ndim || memcmp(in->shape, out->shape, shape_bytes) != 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "in and out differ in shape");
    if (in->device.type != out->device.type ||
        (in->device.type != SEEDD_HOST && in->device.index != out->device.index))
        return FAIL(SEEDD_ERROR_ARGUMENT, "in and out are on different devices");
    seedd_dtype wanted = request->distribution.kind == KIND_ROUND ? SEEDD_F32 : out->dtype;
    if (in->dtype != wanted)
        return FAIL(SEEDD_ERROR_ARGUMENT, "in must be %s, not %s", dtype_name(wanted),
                    dtype_name(in->dtype));

    const struct tensor_extent *read = &request->in_extent;
    const struct tensor_extent *written = &request->out_extent;
    bool in_place = in->data == out->data && in->dtype == out->dtype &&
                    memcmp(read->strides, written->strides, shape_bytes) == 0;
    if (!in_place && read->begin < written->end && written->begin < read->end)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "in and out overlap in memory: pass the same view twice, or separate buffers");
    return SEEDD_OK;
}

static seedd_status check_lengths(struct draw_request *request) {
    const seedd_rows *rows = request->options.rows;
    TRY(device_check_pointer(rows->lengths, (seedd_device){SEEDD_HOST, 0}, "the array of lengths"));
    struct lengths_summary lengths;
    TRY(lengths_check(rows->lengths, rows->count, "sample", &lengths));
    request->longest_sample = lengths.longest;
    if (lengths.total != request_global_shape(request)[0])
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "the lengths add up to %" PRId64 ", but the first axis has %" PRId64 " entries",
                    lengths.total, request_global_shape(request)[0]);
    return SEEDD_OK;
}

/* Ids and lengths are read while the draw writes. */
static bool overlaps_output(const struct draw_request *request, const void *words) {
    const struct tensor_extent *written = &request->out_extent;
    uintptr_t begin = (uintptr_t)words;
    uint64_t count = (uint64_t)request->options.rows->count;
    if (!words || count == 0 || written->elements == 0 || begin >= written->end)
        return false;
    return begin >= written->begin || (written->begin - begin) / sizeof(uint64_t) < count;
}

static seedd_status check_rows(struct draw_request *request) {
    const seedd_rows *rows = request->options.rows;
    const seedd_tensor *out = request->out;
    if (out->ndim == 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "rows need a tensor with at least one axis");
    if (rows->count < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the number of rows is negative");
    if (!rows->ids && rows->count > 0 && rows->first > UINT64_MAX - (uint64_t)(rows->count - 1))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the row ids overflow 64 bits");
    if (rows->ids_on_device && out->device.type == SEEDD_HOST)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the row ids are on a GPU, but the tensor is not");
    if (overlaps_output(request, rows->ids) || overlaps_output(request, rows->lengths))
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "the row ids or lengths overlap out in memory: pass a copy of them");
    if (rows->lengths)
        return check_lengths(request);
    if (rows->count != out->shape[0])
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "%" PRId64 " rows were given for a first axis of %" PRId64
                    " entries: give one for each",
                    rows->count, out->shape[0]);
    return SEEDD_OK;
}

seedd_status request_create(struct draw_request *request, struct distribution distribution,
                            const seedd_tensor *in, const seedd_tensor *out,
                            const seedd_draw_options *options) {
    request->distribution = distribution;
    request->in = in;
    request->out = out;
    request->longest_sample = 0;
    TRY(options_read(options, &request->options, sizeof request->options));
    TRY(tensor_check(out, "out", &request->out_extent));
    TRY(tensor_check_writable(out, "out", &request->out_extent));
    TRY(tensor_check_shard(out, "out", request->options.global_shape, request->options.origin));
    if (distribution.kind == KIND_DROPOUT || distribution.kind == KIND_ROUND)
        TRY(check_input(request));
    if (request->options.device_address && out->device.type == SEEDD_HOST)
        return FAIL(SEEDD_ERROR_ARGUMENT, "device_address needs a tensor on a GPU");
    return request->options.rows ? check_rows(request) : SEEDD_OK;
}
