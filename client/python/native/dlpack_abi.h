/* The parts of DLPack 1 that the extension reads. Distributions still ship the 0.6 header, which
 * has only the tensor itself; the names here cannot clash with a newer one. */
#pragma once

#include <stdint.h>

#include <dlpack/dlpack.h>

enum {
    DLPACK_ABI_MAJOR = 1,
    DLPACK_CODE_BOOL = 6,
    DLPACK_READ_ONLY = 1 << 0,
    DLPACK_COPIED = 1 << 1,
};

struct dlpack_version {
    uint32_t major, minor;
};

struct dlpack_managed {
    struct dlpack_version version;
    void *context;
    void (*deleter)(struct dlpack_managed *self);
    uint64_t flags;
    DLTensor tensor;
};

/* What a type's `__dlpack_c_exchange_api__` capsule points to. Functions return 0 or raise. */
struct dlpack_exchange {
    struct dlpack_version version;
    const struct dlpack_exchange *older;
    void *allocate;
    int (*export_managed)(void *object, struct dlpack_managed **out);
    void *import_managed;
    int (*export_borrowed)(void *object, DLTensor *out); /* may be NULL */
    int (*current_stream)(DLDeviceType type, int32_t index, void **stream);
};
