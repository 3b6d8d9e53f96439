#include "client/tensor.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stdlib.h>

#include "kernels/dtype.h"
#include "proto/error.h"

static seedd_status check_fields(const seedd_tensor *tensor, const char *role) {
    if (!tensor)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is NULL", role);
    if ((unsigned)tensor->dtype >= DTYPE_COUNT)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s has the unknown dtype %d", role, tensor->dtype);
    if ((unsigned)tensor->device.type > SEEDD_CUDA || tensor->device.index < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is on the unknown device (%d, %d)", role,
                    tensor->device.type, tensor->device.index);
    if (tensor->ndim < 0 || tensor->ndim > SEEDD_MAX_DIMS)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s has %d axes; the limit is %d", role, tensor->ndim,
                    SEEDD_MAX_DIMS);
    return SEEDD_OK;
}

/* False if the tensor reaches outside the address space. */
static bool find_bytes(const seedd_tensor *tensor, struct tensor_extent *extent) {
    int64_t bytes = dtype_bytes(tensor->dtype);
    int64_t total = 0;
    bool overflow = ckd_mul(&total, extent->elements, bytes);
    overflow |= ckd_add(&extent->end, extent->end, bytes);
    for (int axis = 0; axis < tensor->ndim; axis++) {
        int64_t reach = 0;
        overflow |= ckd_mul(&reach, extent->strides[axis], tensor->shape[axis] - 1);
        overflow |= ckd_mul(&reach, reach, bytes);
        uintptr_t *side = reach < 0 ? &extent->begin : &extent->end;
        overflow |= ckd_add(side, *side, reach);
    }
    return !overflow && extent->end - extent->begin <= INT64_MAX;
}

seedd_status tensor_check(const seedd_tensor *tensor, const char *role,
                          struct tensor_extent *extent) {
    TRY(check_fields(tensor, role));
    int64_t elements = 1;
    bool overflow = false;
    bool empty = false;
    extent->row_major = true;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        int64_t length = tensor->shape[axis];
        if (length < 0)
            return FAIL(SEEDD_ERROR_ARGUMENT, "axis %d of %s has the negative length %" PRId64,
                        axis, role, length);
        extent->strides[axis] = tensor->strides && length > 1 ? tensor->strides[axis] : elements;
        extent->row_major &= extent->strides[axis] == elements;
        empty |= length == 0;
        overflow |= ckd_mul(&elements, elements, length);
    }
    extent->elements = elements;
    extent->begin = extent->end = (uintptr_t)tensor->data;
    if (empty)
        return SEEDD_OK;
    if (overflow || !find_bytes(tensor, extent))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the size of %s overflows 64 bits", role);
    if (!tensor->data)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s has elements, but its data is NULL", role);
    return SEEDD_OK;
}

seedd_status tensor_check_writable(const seedd_tensor *tensor, const char *role,
                                   const struct tensor_extent *extent) {
    if (extent->row_major || extent->elements == 0)
        return SEEDD_OK;
    /* Each axis must step over all that the axes with smaller strides cover. */
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        int64_t stride = llabs(extent->strides[axis]);
        int64_t covered = 0;
        for (int other = 0; other < tensor->ndim; other++) {
            if (other != axis && llabs(extent->strides[other]) <= stride)
                covered += llabs(extent->strides[other]) * (tensor->shape[other] - 1);
        }
        if (stride <= covered)
            return FAIL(SEEDD_ERROR_ARGUMENT,
                        "elements of %s overlap in memory (axis %d has stride %" PRId64
                        "): pass a contiguous copy",
                        role, axis, extent->strides[axis]);
    }
    return SEEDD_OK;
}

seedd_status tensor_check_shard(const seedd_tensor *tensor, const char *role,
                                const int64_t *global_shape, const int64_t *origin) {
    if (!global_shape != !origin)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the shard of %s needs both global_shape and origin",
                    role);
    for (int axis = 0; origin && axis < tensor->ndim; axis++) {
        if (origin[axis] < 0 || global_shape[axis] < tensor->shape[axis] ||
            origin[axis] > global_shape[axis] - tensor->shape[axis])
            return FAIL(SEEDD_ERROR_ARGUMENT,
                        "the shard %s lies outside its tensor: axis %d has %" PRId64
                        " entries from %" PRId64 ", of %" PRId64 " in all",
                        role, axis, tensor->shape[axis], origin[axis], global_shape[axis]);
    }
    return SEEDD_OK;
}
