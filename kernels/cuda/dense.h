/* Defines the dense kernel of each variant of this precision. */
#pragma once

#include "kernels/cuda/group.h"

#define DENSE_KERNEL(transform, dtype, bits)                                                       \
    GPU_KERNEL(gpu_dense_##transform##_##dtype, struct dense_params) {                             \
        const struct draw_common *common = &params->common;                                        \
        const struct variant variant = variant_of(TRANSFORM_##transform, dtype, bits);             \
        const struct draw_key key = main_key(common);                                              \
        GPU_NO_UNROLL                                                                              \
        for (uint32_t at = thread.index; at < common->groups; at += thread.count) {                \
            uint64_t first = (uint64_t)at * variant.size;                                          \
            struct group group;                                                                    \
            if (variant.in_bytes)                                                                  \
                load_aligned(group.in, common->in + first * variant.in_bytes,                      \
                             variant.size * variant.in_bytes);                                     \
            group_draw(variant, common, key, common->index / variant.size + at, params->row,       \
                       &group);                                                                    \
            GROUP_TRANSFORM(transform, dtype, variant, *common, group);                            \
            store_aligned(common->out + first * variant.out_bytes, group.out,                      \
                          variant.size * variant.out_bytes);                                       \
        }                                                                                          \
    }

VARIANTS(DENSE_KERNEL)
