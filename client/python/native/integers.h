/* A private copy of a list of integers, which no other thread can change during a call. */
#pragma once

#include "array.h"

/* Each is at least 0, and within 64 bits. */
struct integers {
    uint64_t *values;
    int64_t count;
};

/* Whether to read the object item by item, and not as an array. */
bool is_python_sequence(PyObject *object);

/* From a sequence, or an integer vector in host memory. Release the result whatever these return.
 */
bool integers_read(PyObject *object, const char *role, struct integers *integers);
bool integers_copy(const struct array *array, const char *role, struct integers *integers);
void integers_release(struct integers *integers);
