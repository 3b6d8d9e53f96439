/* A strided tensor as the sequence of bytes that its row-major copy would hold. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <seedd/tensor.h>

#include "kernels/cuda/kernel.h"

/* Runs of adjacent bytes, laid out over `ndim` axes. A row-major tensor is one run, and no axis. */
struct byte_view {
    char *data;
    uint64_t bytes;
    uint64_t run_bytes;
    int32_t element_bytes;
    int32_t ndim;
    uint64_t lengths[SEEDD_MAX_DIMS]; /* the fastest axis first */
    int64_t steps[SEEDD_MAX_DIMS];    /* in bytes */
};

/* `strides` are in elements. The tensor's size is known not to overflow. */
struct byte_view byte_view_of(const seedd_tensor *tensor, const int64_t *strides);

/* Copy `size` bytes, from `offset` on, out of and into host memory. Both are whole elements. */
void byte_view_read(const struct byte_view *view, uint64_t offset, size_t size, void *to);
void byte_view_write(const struct byte_view *view, uint64_t offset, size_t size, const void *from);

GPU_FUNCTION char *byte_view_address(const struct byte_view *view, uint64_t offset) {
    if (view->ndim == 0)
        return view->data + offset;
    char *address = view->data + offset % view->run_bytes;
    uint64_t run = offset / view->run_bytes;
    for (int axis = 0; axis < view->ndim - 1; axis++) {
        address += (int64_t)(run % view->lengths[axis]) * view->steps[axis];
        run /= view->lengths[axis];
    }
    return address + (int64_t)run * view->steps[view->ndim - 1];
}
