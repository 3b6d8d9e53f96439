#include <stdlib.h>

#include "client/device/device.h"
#include "client/torch_cpu/state.h"
#include "client/torch_cpu/walk.h"
#include "kernels/bounds.h"
#include "kernels/dtype.h"
#include "kernels/torch/fill.h"
#include "kernels/torch/randperm.h"
#include "proto/error.h"

#define REFUSE(...) FAIL(SEEDD_ERROR_UNSUPPORTED, "the torch-cpu engine " __VA_ARGS__)
#define ADVICE ": use the default engine"

static seedd_status check_options(const seedd_draw_options *options) {
    if (options->global_shape)
        return REFUSE("is sequential and cannot draw a shard" ADVICE);
    if (options->rows)
        return REFUSE("is sequential and cannot draw by rows" ADVICE);
    if (options->offset || options->offset_used || options->device_address)
        return REFUSE("is sequential and has no offsets" ADVICE);
    return SEEDD_OK;
}

static seedd_status check_uniform(const struct distribution *uniform, seedd_dtype dtype) {
    if (uniform->high - uniform->low > dtype_largest(dtype))
        return REFUSE("needs the distance from %g to %g to fit in %s, as PyTorch does",
                      uniform->low, uniform->high, dtype_name(dtype));
    return SEEDD_OK;
}

static seedd_status check_distribution(const struct draw_request *request) {
    const struct distribution *distribution = &request->distribution;
    switch (distribution->kind) {
    case KIND_UNIFORM:
        return check_uniform(distribution, request->out->dtype);
    case KIND_PERMUTATION:
        if (distribution->first != 0 || distribution->n != (uint64_t)request->out_extent.elements)
            return REFUSE("draws only whole permutations" ADVICE);
        return SEEDD_OK;
    case KIND_DROPOUT:
        if (request->in->device.type != SEEDD_HOST)
            return REFUSE("runs on the host and cannot read a device tensor" ADVICE);
        return SEEDD_OK;
    case KIND_RANDINT:
    case KIND_BERNOULLI:
        return SEEDD_OK;
    default:
        return REFUSE("cannot reproduce %s, only randperm, randint, uniform, bernoulli and "
                      "dropout" ADVICE,
                      kind_name(distribution->kind));
    }
}

/* The strides that decide the order of the draws. Dropout's mask is laid out like its input. */
static const int64_t *order_of(const struct draw_request *request) {
    return request->in ? request->in_extent.strides : request->out_extent.strides;
}

static seedd_status check_order(const struct draw_request *request) {
    for (int axis = 0; axis < request->out->ndim; axis++) {
        if (order_of(request)[axis] < 0)
            return REFUSE("draws in memory order, and PyTorch has none for a negative stride: pass "
                          "a contiguous tensor");
    }
    if (request->in && tensor_check_writable(request->in, "in", &request->in_extent) != SEEDD_OK)
        return REFUSE("draws in memory order, and %s", seedd_error_message());
    return SEEDD_OK;
}

static void fill(struct twister *twister, const struct draw_request *request, struct walk out) {
    alignas(64) uint64_t staged[TORCH_FILL_ELEMENTS];
    struct walk in = {};
    if (request->in)
        in = walk_start(request->in, request->in_extent.strides, order_of(request));
    for (size_t left = request->out_extent.elements; left > 0;) {
        size_t count = left < TORCH_FILL_ELEMENTS ? left : TORCH_FILL_ELEMENTS;
        void *from = request->in ? walk_take(&in, count) : staged;
        if (!from)
            walk_gather(&in, from = staged, count);
        void *to = walk_take(&out, count);
        torch_fill(twister, &request->distribution, request->out->dtype, from, to ? to : staged,
                   count);
        if (!to)
            walk_scatter(&out, staged, count);
        left -= count;
    }
}

/* `out` is in host memory, and has the shape and dtype of the request's. */
static void draw(struct twister *twister, const struct draw_request *request,
                 const seedd_tensor *out, const int64_t *strides) {
    struct walk walk = walk_start(out, strides, order_of(request));
    if (request->distribution.kind == KIND_PERMUTATION)
        torch_randperm(twister, out->data, request->out_extent.elements, walk.bytes,
                       walk.strides[0]);
    else
        fill(twister, request, walk);
}

/* With the tensor's GPU current. The twister moves only once the upload is under way. */
static seedd_status draw_and_upload(struct twister *twister, const struct draw_request *request) {
    seedd_tensor staged = *request->out;
    size_t bytes = request->out_extent.elements * dtype_bytes(staged.dtype);
    staged.data = malloc(bytes);
    if (!staged.data)
        return FAIL(SEEDD_ERROR_MEMORY, "no host memory for a torch-cpu draw of %zu bytes", bytes);
    int64_t strides[SEEDD_MAX_DIMS];
    for (int64_t axis = staged.ndim - 1, stride = 1; axis >= 0; stride *= staged.shape[axis--])
        strides[axis] = stride;
    struct twister moved = *twister;
    draw(&moved, request, &staged, strides);
    TRY(device_upload_owned(staged.data, request->out, request->options.cuda_stream));
    *twister = moved;
    return SEEDD_OK;
}

static seedd_status draw_to_device(struct twister *twister, const struct draw_request *request) {
    void *previous = nullptr;
    TRY(device_enter(request->out->device.index, &previous));
    seedd_status status = draw_and_upload(twister, request);
    device_leave(previous);
    return status;
}

seedd_status torch_engine_draw(struct torch_engine *engine, const struct draw_request *request) {
    TRY(check_options(&request->options));
    TRY(check_distribution(request));
    if (request->out_extent.elements == 0)
        return SEEDD_OK;
    TRY(check_order(request));
    if (request->out->device.type != SEEDD_HOST)
        return draw_to_device(&engine->twister, request);
    draw(&engine->twister, request, request->out, request->out_extent.strides);
    return SEEDD_OK;
}
