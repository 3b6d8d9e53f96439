#include "client/broadcast/staging.h"

#include <sys/param.h>

#include "client/device/device.h"

/* Makes `box` the largest block of the view that starts at `offset` and has at most `size` bytes,
 * and returns its bytes. Any range is at most two such blocks for each axis. */
static uint64_t largest_box(const struct byte_view *view, uint64_t offset, uint64_t size,
                            seedd_tensor *box, int64_t strides[SEEDD_MAX_DIMS]) {
    int64_t lengths[SEEDD_MAX_DIMS];
    int64_t steps[SEEDD_MAX_DIMS];
    int32_t ndim = 0;
    uint64_t bytes = (uint64_t)view->element_bytes;
    /* Axis -1 is the elements of a run. */
    for (int axis = view->run_bytes > bytes ? -1 : 0; axis < view->ndim; axis++) {
        uint64_t whole = axis < 0 ? view->run_bytes / bytes : view->lengths[axis];
        uint64_t length = MIN(size / bytes, whole - offset / bytes % whole);
        lengths[ndim] = (int64_t)length;
        steps[ndim++] = axis < 0 ? 1 : view->steps[axis] / view->element_bytes;
        bytes *= length;
        if (length < whole)
            break;
    }
    box->data = byte_view_address(view, offset);
    box->ndim = ndim;
    box->strides = strides;
    for (int axis = 0; axis < ndim; axis++) {
        box->shape[axis] = lengths[ndim - 1 - axis];
        strides[axis] = steps[ndim - 1 - axis];
    }
    return bytes;
}

seedd_status staging_copy(const struct segment *segment, char *staged, bool unpack, void *stream) {
    const struct byte_view *view = &segment->piece->entry->view;
    if (view->ndim == 0) {
        char *data = view->data + segment->offset;
        return device_copy(unpack ? data : staged, unpack ? staged : data, segment->size, stream);
    }
    seedd_tensor box = segment->piece->entry->given->tensor;
    int64_t strides[SEEDD_MAX_DIMS];
    for (uint64_t done = 0; done < segment->size;) {
        char *packed = staged + done;
        done += largest_box(view, segment->offset + done, segment->size - done, &box, strides);
        TRY(unpack ? device_unpack(packed, &box, stream) : device_pack(&box, packed, stream));
    }
    return SEEDD_OK;
}
