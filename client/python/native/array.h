/* A view of a Python array's memory, through DLPack or the buffer protocol. */
#pragma once

#include "errors.h"

/* How an array's own dtype relates to the one that the library is told. Calls list what they take.
 */
enum element {
    ELEMENT_EXACT = 1 << 0,
    ELEMENT_OTHER_SIGN = 1 << 1, /* int8, uint16, uint32 and uint64 */
    ELEMENT_BOOL = 1 << 2,
    ELEMENT_OPAQUE = 1 << 3, /* 8-bit floats, which can only be copied */
    ELEMENT_ANY = (1 << 4) - 1,
};

enum access {
    ACCESS_READ = 0,
    ACCESS_WRITE = 1 << 0,
    /* The call would be a step of the computation that autograd cannot see. */
    ACCESS_UNTRACKED = 1 << 1,
    ACCESS_FILL = ACCESS_WRITE | ACCESS_UNTRACKED,
};

struct array {
    seedd_tensor tensor;
    enum element element;
    void *cuda_stream; /* the framework's current one, for a device array */

    int64_t strides[SEEDD_MAX_DIMS];
    PyObject *object; /* borrowed from the caller */
    const struct framework *framework;
    Py_buffer buffer;
    PyObject *capsule;
    struct dlpack_managed *managed;
};

/* `elements` is the set of `enum element` that the caller takes. The array must not move while it
 * is open. After a failure there is nothing to close. */
bool array_open(struct array *array, PyObject *object, const char *role, enum access access,
                unsigned elements);
void array_close(struct array *array);

/* Tells autograd, so that a backward pass that saved the old values fails instead of using these.
 */
bool array_mark_changed(const struct array *array);

/* The length of a vector without gaps; -1 for any other array. */
int64_t array_contiguous_length(const struct array *array);

bool array_same_device(const struct array *a, const struct array *b);
