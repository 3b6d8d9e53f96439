#include "kernels/layout.h"

#include <stdckdint.h>

static int weigh_plain(const struct layout *layout, uint64_t *weights) {
    uint64_t weight = 1;
    for (int axis = layout->ndim - 1; axis >= 0; axis--) {
        weights[axis] = weight;
        if (ckd_mul(&weight, weight, (uint64_t)layout->global_shape[axis]))
            return axis;
    }
    return -1;
}

/* In a ragged batch the first axis belongs to the sample; in a dense one it counts samples. */
static int weigh_samples(const struct layout *layout, bool ragged, uint64_t *weights) {
    int first = ragged ? 0 : 1;
    int used = 0;
    weights[0] = 0;
    for (int axis = layout->ndim - 1; axis >= first; axis--) {
        int bits = layout_field_bits(layout->ndim - first, axis == layout->ndim - 1);
        int64_t length = axis == 0 ? layout->longest_sample : layout->global_shape[axis];
        if (bits < 63 && length > INT64_C(1) << bits)
            return axis;
        /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): the fields add up to 64 bits */
        weights[axis] = UINT64_C(1) << used;
        used += bits;
    }
    return -1;
}

static bool continues(const struct box_axis *outer, const struct box_axis *inner) {
    uint64_t length = (uint64_t)inner->length;
    return (uint64_t)outer->step.out == (uint64_t)inner->step.out * length &&
           (uint64_t)outer->step.in == (uint64_t)inner->step.in * length &&
           outer->step.index == inner->step.index * length &&
           outer->step.sample == inner->step.sample * inner->length;
}

static void append_axis(struct box *box, struct box_axis axis, bool ragged) {
    bool after_packed = ragged && box->rank == 1;
    if (box->rank > 0 && !after_packed && continues(&box->axes[box->rank - 1], &axis))
        axis.length *= box->axes[--box->rank].length;
    box->axes[box->rank++] = axis;
}

int layout_plan(const struct layout *layout, struct draw_plan *plan) {
    bool ragged = plan->rows.lengths != nullptr;
    uint64_t weights[SEEDD_MAX_DIMS];
    int overflowing =
        plan->rows.present ? weigh_samples(layout, ragged, weights) : weigh_plain(layout, weights);
    if (overflowing >= 0 || plan->elements == 0)
        return overflowing;

    struct box *box = &plan->box;
    box->rank = 0;
    box->start = (struct place){};
    for (int axis = 0; axis < layout->ndim; axis++) {
        bool is_packed = ragged && axis == 0;
        if (is_packed)
            plan->rows.first_entry = layout->origin[0];
        else
            box->start.index += (uint64_t)layout->origin[axis] * weights[axis];
        if (layout->shape[axis] == 1 && !is_packed)
            continue;
        struct place step = {
            .out = layout->out_strides[axis] * plan->out_bytes,
            .in = layout->in_strides ? layout->in_strides[axis] * plan->in_bytes : 0,
            .index = weights[axis],
            .sample = plan->rows.present && !ragged && axis == 0,
        };
        append_axis(box, (struct box_axis){layout->shape[axis], step}, ragged);
    }
    if (box->rank == 0 || box->axes[box->rank - 1].step.index != 1)
        box->axes[box->rank++] = (struct box_axis){1, {plan->out_bytes, plan->in_bytes, 1, 0}};
    return -1;
}
