#include "kernels/fingerprint/byte_view.h"

#include <string.h>
#include <sys/param.h>

#include "kernels/dtype.h"

struct byte_view byte_view_of(const seedd_tensor *tensor, const int64_t *strides) {
    int32_t element_bytes = dtype_bytes(tensor->dtype);
    struct byte_view view = {.data = tensor->data,
                             .bytes = (uint64_t)element_bytes,
                             .run_bytes = (uint64_t)element_bytes,
                             .element_bytes = element_bytes};
    for (int axis = 0; axis < tensor->ndim; axis++)
        view.bytes *= (uint64_t)tensor->shape[axis];
    for (int axis = tensor->ndim - 1; axis >= 0 && view.bytes > 0; axis--) {
        uint64_t length = (uint64_t)tensor->shape[axis];
        if (length == 1)
            continue;
        int64_t step = strides[axis] * element_bytes;
        int last = view.ndim - 1;
        if (last < 0 && (uint64_t)step == view.run_bytes) {
            view.run_bytes *= length;
        } else if (last >= 0 && (uint64_t)step == (uint64_t)view.steps[last] * view.lengths[last]) {
            view.lengths[last] *= length;
        } else {
            view.lengths[view.ndim] = length;
            view.steps[view.ndim++] = step;
        }
    }
    return view;
}

static inline void copy_each(char *to, int64_t to_step, const char *from, int64_t from_step,
                             size_t size, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

/* A constant size turns the call to memcpy into one move. */
static void copy_runs(char *to, int64_t to_step, const char *from, int64_t from_step, size_t size,
                      int64_t count) {
    if (size == 2)
        copy_each(to, to_step, from, from_step, 2, count);
    else if (size == 4)
        copy_each(to, to_step, from, from_step, 4, count);
    else if (size == 8)
        copy_each(to, to_step, from, from_step, 8, count);
    else
        copy_each(to, to_step, from, from_step, size, count);
}

/* Each turn takes part of one run, or whole runs up to the end of the fastest axis. */
static void copy(const struct byte_view *view, uint64_t offset, size_t size, char *packed,
                 bool into_view) {
    while (size > 0) {
        char *address = byte_view_address(view, offset);
        uint64_t run = offset / view->run_bytes;
        uint64_t each = MIN(size, view->run_bytes - offset % view->run_bytes);
        uint64_t count = 1;
        if (each == view->run_bytes && view->ndim > 0)
            count = MIN(size / each, view->lengths[0] - run % view->lengths[0]);
        if (into_view)
            copy_runs(address, view->steps[0], packed, (int64_t)each, each, (int64_t)count);
        else
            copy_runs(packed, (int64_t)each, address, view->steps[0], each, (int64_t)count);
        packed += each * count;
        offset += each * count;
        size -= each * count;
    }
}

void byte_view_read(const struct byte_view *view, uint64_t offset, size_t size, void *to) {
    copy(view, offset, size, to, false);
}

void byte_view_write(const struct byte_view *view, uint64_t offset, size_t size, const void *from) {
    copy(view, offset, size, (char *)from, true);
}
