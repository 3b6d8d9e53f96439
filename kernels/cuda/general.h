/* Defines the general kernel of each variant of this precision: shards, rows, ragged batches and
 * any strides. */
#pragma once

#include "kernels/cuda/group.h"

/* Where a group lies. At the ends of a run only its elements in [begin, end) exist, so the
 * addresses, which are those of element 0, may be outside the tensors. */
struct site {
    uintptr_t out, in;
    uint64_t index, row;
    int32_t begin, end;
    bool wide_out, wide_in;
};

/* The last sample that starts at or before the entry, which passes over empty ones. */
GPU_FUNCTION uint32_t find_sample(const struct general_params *params, uint64_t entry) {
    uint32_t sample = 0;
    GPU_NO_UNROLL
    for (uint32_t span = params->ragged_samples; span > 1; span -= span / 2) {
        if (params->table[DRAW_RAGGED_SAMPLES + sample + span / 2] <= entry)
            sample += span / 2;
    }
    return sample;
}

GPU_FUNCTION uint64_t find_row(const struct general_params *params, uint64_t sample) {
    if (params->row_source == ROWS_COUNTED)
        return params->first_row + sample;
    if (params->row_source == ROWS_IN_TABLE)
        return params->table[sample];
    return params->device_ids[sample];
}

GPU_FUNCTION bool is_wide(struct variant variant, uintptr_t address, int64_t step, int bytes) {
    int alignment = variant.size * bytes < 16 ? variant.size * bytes : 16;
    return step == bytes && address % alignment == 0;
}

/* Moves the addresses, which are `position` elements into a run, back to their group's start. */
GPU_FUNCTION void fit_to_run(struct variant variant, const struct general_params *params,
                             uint32_t position, struct site *site) {
    uint32_t phase = (uint32_t)site->index % variant.size;
    site->out -= (uint64_t)params->run_out * phase;
    site->in -= (uint64_t)params->run_in * phase;
    site->begin = (int32_t)phase - (int32_t)position;
    site->end = site->begin + params->run_length;
    bool whole = site->begin <= 0 && site->end >= variant.size;
    site->wide_out = whole && is_wide(variant, site->out, params->run_out, variant.out_bytes);
    site->wide_in =
        whole && variant.in_bytes && is_wide(variant, site->in, params->run_in, variant.in_bytes);
}

GPU_FUNCTION struct site locate(struct variant variant, const struct general_params *params,
                                uint32_t group) {
    struct site site = {(uintptr_t)params->common.out,
                        (uintptr_t)params->common.in,
                        params->common.index,
                        0,
                        0,
                        0,
                        true,
                        true};
    uint32_t samples_on = 0;
    uint32_t position = 0;
    GPU_NO_UNROLL
    for (int32_t i = 0; i < params->rank; i++) {
        const struct general_axis *axis = &params->axes[i];
        uint32_t outer = gpu_divide_32(group, &axis->length);
        uint32_t coordinate = group - outer * axis->length.value;
        group = outer;
        site.out += (uint64_t)axis->out * coordinate;
        site.in += (uint64_t)axis->in * coordinate;
        site.index += axis->index * coordinate;
        samples_on += axis->sample * coordinate;
        position += axis->position * coordinate;
    }

    uint64_t sample = params->first_sample + samples_on;
    if (params->ragged_samples) {
        uint64_t entry = sample;
        sample = find_sample(params, entry);
        entry -= params->table[DRAW_RAGGED_SAMPLES + sample];
        site.index += entry * params->entry_index_step;
    }
    site.row = find_row(params, sample);

    if (!params->all_wide)
        fit_to_run(variant, params, position, &site);
    return site;
}

GPU_FUNCTION void gather(struct variant variant, const struct site *site, int64_t step,
                         struct group *group) {
    int bytes = variant.in_bytes;
    if (site->wide_in) {
        load_aligned(group->in, gpu_memory_at(site->in), variant.size * bytes);
        return;
    }
    memset(group->in, 0, sizeof group->in);
    uintptr_t address = site->in;
    GPU_UNROLL
    for (int i = 0; i < variant.size; i++, address += step) {
        if (i >= site->begin && i < site->end)
            load_aligned((char *)group->in + i * bytes, gpu_memory_at(address), bytes);
    }
}

GPU_FUNCTION void scatter(struct variant variant, const struct site *site, int64_t step,
                          const struct group *group) {
    int bytes = variant.out_bytes;
    if (site->wide_out) {
        store_aligned(gpu_memory_at(site->out), group->out, variant.size * bytes);
        return;
    }
    uintptr_t address = site->out;
    GPU_UNROLL
    for (int i = 0; i < variant.size; i++, address += step) {
        if (i >= site->begin && i < site->end)
            store_aligned(gpu_memory_at(address), (const char *)group->out + i * bytes, bytes);
    }
}

#define GENERAL_KERNEL(transform, dtype, bits)                                                     \
    GPU_KERNEL(gpu_general_##transform##_##dtype, struct general_params) {                         \
        const struct draw_common *common = &params->common;                                        \
        const struct variant variant = variant_of(TRANSFORM_##transform, dtype, bits);             \
        const struct draw_key key = main_key(common);                                              \
        GPU_NO_UNROLL                                                                              \
        for (uint32_t at = thread.index; at < common->groups; at += thread.count) {                \
            const struct site site = locate(variant, params, at);                                  \
            struct group group;                                                                    \
            if (variant.in_bytes)                                                                  \
                gather(variant, &site, params->run_in, &group);                                    \
            group_draw(variant, common, key, site.index / variant.size, site.row, &group);         \
            GROUP_TRANSFORM(transform, dtype, variant, *common, group);                            \
            scatter(variant, &site, params->run_out, &group);                                      \
        }                                                                                          \
    }

VARIANTS(GENERAL_KERNEL)
