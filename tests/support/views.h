/* Seeded bytes and seeded strided views of them, for property tests. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/dtype.h"

/* SplitMix64. */
static inline uint64_t next_number(uint64_t *state) {
    uint64_t z = *state += 0x9E3779B97F4A7C15U;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* The caller frees the result. */
static inline char *seeded_bytes(size_t size, uint64_t seed) {
    char *bytes = malloc(size + sizeof seed);
    uint64_t state = next_number(&seed);
    for (size_t i = 0; i < size; i += sizeof seed) {
        uint64_t number = next_number(&state);
        memcpy(bytes + i, &number, sizeof number);
    }
    return bytes;
}

/* A view that starts `start` bytes into a buffer of `span` bytes, and holds `bytes`. */
struct test_view {
    seedd_tensor tensor;
    int64_t strides[SEEDD_MAX_DIMS];
    size_t start, span, bytes;
};

/* Keeps the dtype and shape, and picks an order for the axes, gaps, and which axes run backwards.
 */
static inline struct test_view seeded_view(seedd_tensor tensor, uint64_t *state) {
    struct test_view view = {.tensor = tensor};
    int order[SEEDD_MAX_DIMS] = {};
    for (int i = 0; i < tensor.ndim; i++) {
        int j = next_number(state) % 2 ? i : (int)(next_number(state) % (i + 1));
        order[i] = order[j];
        order[j] = tensor.ndim - 1 - i;
    }
    int64_t size = dtype_bytes(tensor.dtype);
    int64_t stride = next_number(state) % 4 ? 1 : 2;
    int64_t start = (int64_t)(next_number(state) % 3);
    view.bytes = size;
    for (int i = 0; i < tensor.ndim; i++) {
        int64_t length = tensor.shape[order[i]];
        int backwards = next_number(state) % 5 == 0;
        view.strides[order[i]] = backwards ? -stride : stride;
        start += backwards ? stride * (length - 1) : 0;
        stride = stride * length + (next_number(state) % 3 ? 0 : 4);
        view.bytes *= length;
    }
    view.start = start * size;
    view.span = (stride + 2) * size;
    return view;
}

/* A tensor of any dtype, with up to `axes` axes of up to `longest` entries. */
static inline seedd_tensor seeded_shape(int axes, int64_t longest, uint64_t *state) {
    seedd_tensor tensor = {.dtype = next_number(state) % DTYPE_COUNT};
    tensor.ndim = (int32_t)(next_number(state) % (axes + 1));
    for (int axis = 0; axis < tensor.ndim; axis++)
        tensor.shape[axis] = 1 + (int64_t)(next_number(state) % longest);
    return tensor;
}

static inline seedd_tensor view_in(const struct test_view *view, char *buffer) {
    seedd_tensor tensor = view->tensor;
    tensor.data = buffer + view->start;
    tensor.strides = view->strides;
    return tensor;
}

/* Where the view's element `index`, in row-major order, lies in its buffer. */
static inline size_t view_offset(const struct test_view *view, int64_t index) {
    int64_t elements = 0;
    for (int axis = view->tensor.ndim - 1; axis >= 0; axis--) {
        elements += index % view->tensor.shape[axis] * view->strides[axis];
        index /= view->tensor.shape[axis];
    }
    return view->start + elements * dtype_bytes(view->tensor.dtype);
}

/* Writes row-major bytes into the view, and leaves the rest of its buffer alone. */
static inline void view_fill(const struct test_view *view, char *buffer, const char *packed) {
    size_t size = dtype_bytes(view->tensor.dtype);
    for (size_t i = 0; i < view->bytes / size; i++)
        memcpy(buffer + view_offset(view, (int64_t)i), packed + i * size, size);
}
