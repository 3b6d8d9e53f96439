#include "client/draw/plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "kernels/dtype.h"
#include "kernels/layout.h"
#include "proto/error.h"

static seedd_status refuse_distribution(const struct draw_request *request, const char *fault) {
    const struct distribution *d = &request->distribution;
    char given[160] = "";
    if (d->kind == KIND_UNIFORM)
        (void)snprintf(given, sizeof given, "low=%.9g, high=%.9g", d->low, d->high);
    else if (d->kind == KIND_NORMAL)
        (void)snprintf(given, sizeof given, "mean=%.9g, std=%.9g", d->mean, d->std);
    else if (d->kind == KIND_TRUNC_NORMAL)
        (void)snprintf(given, sizeof given, "mean=%.9g, std=%.9g, bounds=[%.9g, %.9g]", d->mean,
                       d->std, d->low, d->high);
    else if (d->kind == KIND_EXPONENTIAL)
        (void)snprintf(given, sizeof given, "rate=%.9g", d->rate);
    else if (d->kind == KIND_BERNOULLI || d->kind == KIND_DROPOUT)
        (void)snprintf(given, sizeof given, "p=%.9g", d->p);
    else if (d->kind == KIND_RANDINT)
        (void)snprintf(given, sizeof given, "low=%" PRId64 ", high=%" PRId64, d->integer_low,
                       d->integer_high);
    else if (d->kind == KIND_PERMUTATION)
        (void)snprintf(given, sizeof given, "n=%" PRIu64, d->n);
    return FAIL(SEEDD_ERROR_ARGUMENT, "cannot draw %s(%s) in %s: %s", kind_name(d->kind), given,
                dtype_name(request->out->dtype), fault);
}

static seedd_status refuse_axis(const struct draw_request *request, int axis) {
    const seedd_rows *rows = request->options.rows;
    if (!rows)
        return FAIL(SEEDD_ERROR_LIMIT, "the global shape overflows the 64-bit index");
    int ndim = request->out->ndim;
    int axes = rows->lengths ? ndim : ndim - 1;
    return FAIL(SEEDD_ERROR_LIMIT,
                "axis %d overflows its field of the index: in a sample of %d axes it holds 2^%d "
                "entries; merge axes that are never padded",
                axis, axes, layout_field_bits(axes, axis == ndim - 1));
}

seedd_status plan_create(const struct draw_request *request, struct draw_plan *plan) {
    static const int64_t corner[SEEDD_MAX_DIMS];
    const seedd_tensor *out = request->out;
    const seedd_tensor *in = request->in;
    const seedd_rows *rows = request->options.rows;
    const char *fault = recipe_prepare(&request->distribution, out->dtype, &plan->recipe);
    if (fault)
        return refuse_distribution(request, fault);

    plan->kind = request->distribution.kind;
    plan->out = out->data;
    plan->in = in ? in->data : nullptr;
    plan->out_bytes = dtype_bytes(out->dtype);
    plan->in_bytes = in ? dtype_bytes(in->dtype) : 0;
    plan->elements = request->out_extent.elements;
    plan->rows = (struct plan_rows){};
    if (rows)
        plan->rows = (struct plan_rows){.present = true,
                                        .ids_on_device = rows->ids && rows->ids_on_device,
                                        .count = rows->count,
                                        .ids = rows->ids,
                                        .first = rows->first,
                                        .lengths = rows->lengths};
    struct layout layout = {
        .ndim = out->ndim,
        .shape = out->shape,
        .global_shape = request_global_shape(request),
        .origin = request->options.origin ? request->options.origin : corner,
        .out_strides = request->out_extent.strides,
        .in_strides = in ? request->in_extent.strides : nullptr,
        .longest_sample = request->longest_sample,
    };
    int overflowing = layout_plan(&layout, plan);
    if (overflowing >= 0)
        return refuse_axis(request, overflowing);
    if (plan->elements > 0)
        plan->box.start.index += request->distribution.first;
    return SEEDD_OK;
}
