#include "client/device/launch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/device/device.h"
#include "kernels/address.h"
#include "kernels/cuda/draw.h"
#include "kernels/dtype.h"
#include "proto/error.h"

struct kernel_pair {
    const gpu_kernel *dense, *general;
};

#define KERNEL_PAIR(transform, dtype, bits)                                                        \
    [TRANSFORM_##transform][dtype] = {&gpu_dense_##transform##_##dtype,                            \
                                      &gpu_general_##transform##_##dtype},
static const struct kernel_pair kernels[TRANSFORM_COUNT][DTYPE_COUNT] = {
    VARIANTS_32(KERNEL_PAIR) VARIANTS_64(KERNEL_PAIR)};

struct launcher {
    const struct draw_plan *plan;
    const struct launch_options *options;
    struct kernel_pair kernels;
    int group_size;
    struct general_params params;
};

/* The part of the box with `length` entries of one axis, from `first` on. */
static struct box slice(const struct box *box, int axis, int64_t first, int64_t length) {
    struct box part = *box;
    const struct place *step = &box->axes[axis].step;
    part.axes[axis].length = length;
    part.start.out += first * step->out;
    part.start.in += first * step->in;
    part.start.index += (uint64_t)first * step->index;
    part.start.sample += first * step->sample;
    return part;
}

static bool all_groups_wide(const struct launcher *launcher, const struct box *box) {
    const struct draw_plan *plan = launcher->plan;
    const struct draw_common *common = &launcher->params.common;
    const struct box_axis *run = &box->axes[box->rank - 1];
    uint64_t indices = common->index | (uint64_t)run->length | launcher->params.entry_index_step;
    uint64_t addresses = (uintptr_t)common->out | (uintptr_t)common->in;
    for (const struct box_axis *axis = box->axes; axis < run; axis++) {
        if (axis->length > 1) {
            indices |= axis->step.index;
            addresses |= (uint64_t)(axis->step.out | axis->step.in);
        }
    }
    return indices % launcher->group_size == 0 && addresses % 16 == 0 &&
           run->step.out == plan->out_bytes && (!plan->in || run->step.in == plan->in_bytes);
}

/* Keeps the axes in order of their strides, so that a warp's stores lie close together in a
 * transposed or channels-last tensor too. */
static void add_axis(struct general_params *params, int64_t length, struct general_axis axis) {
    if (length == 1)
        return;
    axis.length = gpu_divisor_32_of((uint32_t)length);
    params->common.groups *= (uint32_t)length;
    int at = params->rank++;
    for (; at > 0 && llabs(params->axes[at - 1].out) > llabs(axis.out); at--)
        params->axes[at] = params->axes[at - 1];
    params->axes[at] = axis;
}

static void describe_axes(struct general_params *params, const struct box *box, int group_size) {
    params->rank = 0;
    params->common.groups = 1;
    bool same_phase = params->entry_index_step % group_size == 0;
    for (const struct box_axis *axis = box->axes; axis < box->axes + box->rank - 1; axis++) {
        const struct place *step = &axis->step;
        same_phase &= axis->length == 1 || step->index % group_size == 0;
        add_axis(params, axis->length,
                 (struct general_axis){step->out, step->in, step->index,
                                       .sample = (uint32_t)step->sample});
    }

    /* If runs start at different places in a group, each gets enough groups for the worst. */
    const struct box_axis *run = &box->axes[box->rank - 1];
    int64_t phase = same_phase ? (int64_t)(box->start.index % group_size) : group_size - 1;
    add_axis(params, (phase + run->length - 1) / group_size + 1,
             (struct general_axis){run->step.out * group_size, run->step.in * group_size,
                                   group_size, .position = group_size});
    params->run_length = (int32_t)run->length;
    params->run_out = run->step.out;
    params->run_in = run->step.in;
}

static seedd_status launch_box(struct launcher *launcher, const struct box *box, int64_t elements) {
    const struct draw_plan *plan = launcher->plan;
    struct general_params *params = &launcher->params;
    void *stream = launcher->options->stream;
    params->common.out = plan->out + box->start.out;
    params->common.in = plan->in ? plan->in + box->start.in : nullptr;
    params->common.index = box->start.index;
    params->all_wide = all_groups_wide(launcher, box);
    bool one_run = box->axes[box->rank - 1].length == elements;
    if (params->all_wide && one_run && !plan->rows.ids && !plan->rows.lengths) {
        struct dense_params dense = {params->common, params->first_row + box->start.sample};
        dense.common.groups = (uint32_t)(elements / launcher->group_size);
        return device_launch(*launcher->kernels.dense, &dense, dense.common.groups, stream);
    }
    params->first_sample = box->start.sample;
    describe_axes(params, box, launcher->group_size);
    return device_launch(*launcher->kernels.general, params, params->common.groups, stream);
}

/* Cuts along the longest axis until the pieces are small enough. */
static seedd_status launch_pieces(struct launcher *launcher, const struct box *box) {
    int64_t elements = 1;
    int longest = 0;
    for (int axis = 0; axis < box->rank; axis++) {
        elements *= box->axes[axis].length;
        if (box->axes[axis].length > box->axes[longest].length)
            longest = axis;
    }
    if (elements <= launcher->options->most_elements)
        return elements > 0 ? launch_box(launcher, box, elements) : SEEDD_OK;
    int64_t length = box->axes[longest].length;
    /* A power of two keeps the second piece aligned. */
    int64_t cut = INT64_C(1) << (63 - __builtin_clzll(length - 1));
    struct box head = slice(box, longest, 0, cut);
    struct box tail = slice(box, longest, cut, length - cut);
    TRY(launch_pieces(launcher, &head));
    return launch_pieces(launcher, &tail);
}

/* Makes the batch's sample `first` the kernel's sample 0. */
static void select_rows(struct launcher *launcher, int64_t first, int64_t count) {
    const struct plan_rows *rows = &launcher->plan->rows;
    struct general_params *params = &launcher->params;
    if (!rows->ids) {
        params->first_row = rows->first + (uint64_t)first;
    } else if (rows->ids_on_device) {
        params->row_source = ROWS_ON_DEVICE;
        params->device_ids = rows->ids + first;
    } else {
        params->row_source = ROWS_IN_TABLE;
        memcpy(params->table, rows->ids + first, count * sizeof *rows->ids);
    }
}

static seedd_status launch_rows(struct launcher *launcher) {
    const struct plan_rows *rows = &launcher->plan->rows;
    const struct box *box = &launcher->plan->box;
    int64_t samples = rows->count;
    int64_t most = rows->ids && !rows->ids_on_device ? DRAW_TABLE_WORDS : samples;
    for (int64_t first = 0; first < samples; first += most) {
        int64_t count = MIN(most, samples - first);
        struct box part = samples > 1 ? slice(box, 0, first, count) : *box;
        select_rows(launcher, first, count);
        part.start.sample = 0;
        TRY(launch_pieces(launcher, &part));
    }
    return SEEDD_OK;
}

static seedd_status launch_ragged(struct launcher *launcher) {
    const struct plan_rows *rows = &launcher->plan->rows;
    struct general_params *params = &launcher->params;
    struct box box = launcher->plan->box;
    if (box.rank == 1)
        box.axes[box.rank++] = (struct box_axis){1, box.axes[0].step};
    params->entry_index_step = box.axes[0].step.index;
    box.axes[0].step.index = 0;
    box.axes[0].step.sample = 1;
    box.start.sample = rows->first_entry;

    int64_t entry = 0;
    int64_t last = rows->first_entry + box.axes[0].length;
    for (int64_t first = 0; first < rows->count && entry < last; first += DRAW_RAGGED_SAMPLES) {
        int64_t count = MIN(DRAW_RAGGED_SAMPLES, rows->count - first);
        int64_t begin = entry > rows->first_entry ? entry : rows->first_entry;
        for (int64_t sample = 0; sample < count; sample++) {
            params->table[DRAW_RAGGED_SAMPLES + sample] = entry;
            entry += rows->lengths[first + sample];
        }
        if (entry <= begin)
            continue;
        params->ragged_samples = (uint32_t)count;
        select_rows(launcher, first, count);
        struct box part = slice(&box, 0, begin - rows->first_entry, MIN(entry, last) - begin);
        TRY(launch_pieces(launcher, &part));
    }
    return SEEDD_OK;
}

seedd_status launch_draw(const struct draw_plan *plan, const struct launch_options *options) {
    if (plan->elements == 0)
        return SEEDD_OK;
    bool has_rows = plan->rows.present;
    struct launcher launcher = {
        .plan = plan,
        .options = options,
        .kernels = kernels[plan->recipe.transform][plan->recipe.dtype],
        .group_size = DRAW_GROUP_SIZE(plan->recipe.transform, plan->out_bytes),
        .params.common = {
            .parameters = plan->recipe.parameters,
            .key = plan->key,
            .offset = plan->offset,
            .address = (const uint64_t *)options->device_address,
            .derived = draw_key_derive(plan->key, plan->offset, plan->kind, has_rows, false),
            .kind = plan->kind,
            .has_rows = has_rows,
        }};
    if (!has_rows)
        return launch_pieces(&launcher, &plan->box);
    return plan->rows.lengths ? launch_ragged(&launcher) : launch_rows(&launcher);
}
