/* The draw kernels. A thread makes a group at a time: elements with neighbouring indices, from a
 * multiple of the group's size on. Which thread makes which group enters no value. */
#pragma once

#include <seedd/tensor.h>

#include "kernels/cuda/grid.h"
#include "kernels/plan.h"

enum {
    /* Inside a launch, counts and coordinates then fit 32 bits. */
    DRAW_LAUNCH_ELEMENTS = 1 << 30,
    /* Row ids and sample starts travel in the parameters, which needs no copy and no memory. */
    DRAW_TABLE_WORDS = 400,
    DRAW_RAGGED_SAMPLES = DRAW_TABLE_WORDS / 2
};

/* A group is one 16-byte store, so that a warp writes 512 adjacent bytes, even if threads then
 * repeat a Philox block. The slowest transform gains nothing from wide stores. */
#define DRAW_GROUP_SIZE(transform, out_bytes)                                                      \
    ((transform) == TRANSFORM_trunc_anywhere ? 2 : 16 / (out_bytes))

struct draw_common {
    struct parameters parameters;
    struct stream_key key;
    uint64_t offset;
    const uint64_t *address; /* if set, the key, and an offset to add, in device memory */
    struct draw_key derived; /* from `key` and `offset` */
    enum draw_kind kind;
    bool has_rows;

    /* The first element. */
    char *out;
    const char *in;
    uint64_t index;

    uint32_t groups;
};

/* One row of whole groups, in contiguous, aligned memory. */
struct dense_params {
    struct draw_common common;
    uint64_t row;
};

struct general_axis {
    int64_t out, in; /* the steps, as in struct place */
    uint64_t index;
    uint32_t sample;
    uint32_t position; /* in the run */
    struct gpu_divisor_32 length;
};

enum row_source {
    ROWS_COUNTED,
    ROWS_IN_TABLE,
    ROWS_ON_DEVICE
};

struct general_params {
    struct draw_common common;

    /* Neighbouring threads move along the first axis. One of the axes steps by groups along a run,
     * which is the box's last axis. */
    int32_t rank;
    struct general_axis axes[SEEDD_MAX_DIMS + 2];
    int32_t run_length;
    bool all_wide;           /* every group is whole, contiguous and aligned */
    int64_t run_out, run_in; /* bytes from one element to the next */

    enum row_source row_source;
    uint64_t first_row;
    const uint64_t *device_ids;
    uint64_t first_sample;

    /* In a ragged batch the axes count packed entries in place of samples, and the second half of
     * the table holds the entry at which each sample starts. */
    uint32_t ragged_samples;
    uint64_t entry_index_step;

    uint64_t table[DRAW_TABLE_WORDS];
};

#define DRAW_DECLARE(transform, dtype, bits)                                                       \
    GPU_DECLARE(gpu_dense_##transform##_##dtype);                                                  \
    GPU_DECLARE(gpu_general_##transform##_##dtype);
VARIANTS_32(DRAW_DECLARE)
VARIANTS_64(DRAW_DECLARE)

#define DRAW_NUMBER(transform, dtype, bits)                                                        \
    DRAW_DENSE_##transform##_##dtype, DRAW_GENERAL_##transform##_##dtype,
enum {
    VARIANTS_32(DRAW_NUMBER) VARIANTS_64(DRAW_NUMBER) DRAW_KERNEL_COUNT
};
