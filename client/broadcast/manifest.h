/* This rank's tensors, checked and sorted by name. */
#pragma once

#include <seedd/broadcast.h>

#include "kernels/fingerprint/byte_view.h"

struct tensor_entry {
    const seedd_named_tensor *given;
    struct byte_view view;
    uintptr_t begin, end;
    uint32_t tied_to; /* the first entry that is this same tensor, which may be this one */
    uint64_t overlap; /* a hash of how it lies among other views of its memory; 0 with none */
};

struct manifest {
    struct tensor_entry *entries;
    uint32_t count;
    int32_t gpu; /* of all the device tensors; -1 with none */
};

/* The manifest needs releasing even after a failure. */
seedd_status manifest_create(const seedd_named_tensor *tensors, size_t count, bool written,
                             struct manifest *manifest);
void manifest_release(struct manifest *manifest);

static inline bool entry_on_gpu(const struct tensor_entry *entry) {
    return entry->given->tensor.device.type == SEEDD_CUDA;
}

static inline const int64_t *entry_global_shape(const struct tensor_entry *entry) {
    return entry->given->global_shape ? entry->given->global_shape : entry->given->tensor.shape;
}

static inline int64_t entry_origin(const struct tensor_entry *entry, int axis) {
    return entry->given->origin ? entry->given->origin[axis] : 0;
}

/* Such as "[3, 4]". */
struct axes_text {
    char text[SEEDD_MAX_DIMS * sizeof "-9223372036854775808, " + sizeof "[]"];
};
struct axes_text axes_text(const int64_t *numbers, int32_t ndim);
