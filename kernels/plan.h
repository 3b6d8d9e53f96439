/* A draw that is known to be good, in the form that the CPU and CUDA shells run. */
#pragma once

#include <stdint.h>

#include <seedd/tensor.h>

#include "kernels/key.h"
#include "kernels/kind.h"
#include "kernels/recipe.h"

struct draw_key {
    uint64_t philox;
    uint64_t row_shift; /* added to the row */
};

/* A place in a draw, or what one step along an axis adds to it. */
struct place {
    int64_t out, in; /* bytes from the tensors' data */
    uint64_t index;
    int64_t sample; /* a position in the batch, not yet a row id */
};

struct box_axis {
    int64_t length;
    struct place step;
};

/* The elements to draw. Axes that can merge are merged. The last axis always has index step 1 and
 * sample step 0, so it is a run of neighbours in one row; its length may be 1. */
struct box {
    int rank;
    struct place start;
    struct box_axis axes[SEEDD_MAX_DIMS + 2]; /* room for that last axis, and for tiling */
};

struct plan_rows {
    bool present; /* if not, every element has row 0 */
    bool ids_on_device;
    int64_t count;
    const uint64_t *ids; /* NULL: first + sample */
    uint64_t first;

    /* Ragged batches only. Axis 0 of the box then runs over the packed entries from `first_entry`
     * on; its index step counts from the start of each sample, and its sample step is 0. */
    const int64_t *lengths;
    int64_t first_entry;
};

struct draw_plan {
    enum draw_kind kind;
    struct recipe recipe;
    struct stream_key key;
    uint64_t offset;

    char *out;
    const char *in;          /* NULL unless the transform reads one */
    int out_bytes, in_bytes; /* of an element */
    int64_t elements;
    struct box box;
    struct plan_rows rows;
};

static inline uint64_t plan_row(const struct plan_rows *rows, int64_t sample) {
    return rows->ids ? rows->ids[sample] : rows->first + (uint64_t)sample;
}
