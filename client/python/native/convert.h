/* Python values to C values, exactly or not at all. `role` names the value in messages. */
#pragma once

#include "errors.h"

/* Whether an optional argument was passed, and is not None. */
static inline bool given(const PyObject *object) {
    return object && object != Py_None;
}

bool to_uint64(PyObject *object, const char *role, uint64_t *value);
bool to_int64(PyObject *object, const char *role, int64_t *value);
bool to_int32(PyObject *object, const char *role, int32_t *value);
bool to_double(PyObject *object, const char *role, double *value);
bool to_complex(PyObject *object, const char *role, double *real, double *imaginary);

/* Leaves `seconds` alone for None. */
bool to_timeout(PyObject *object, double *seconds);

/* An address given as an integer. Leaves `pointer` alone for None. */
bool to_pointer(PyObject *object, const char *role, void **pointer);

/* The text lives as long as the object. */
bool to_text(PyObject *object, const char *role, const char **text);

/* The same, but it leaves `text` alone for None. */
bool to_optional_text(PyObject *object, const char *role, const char **text);

/* The position of the text among `choices`, which ends with NULL. */
bool to_choice(PyObject *object, const char *role, const char *const *choices, int *choice);

/* Names of mesh axes, from one string or from a sequence of them. */
struct axis_names {
    PyObject *owner;
    const char **names;
    size_t count;
};

/* Release the names whatever this returns. */
bool axis_names_read(PyObject *object, const char *role, struct axis_names *axes);
void axis_names_release(struct axis_names *axes);

struct shard {
    int64_t global_shape[SEEDD_MAX_DIMS];
    int64_t origin[SEEDD_MAX_DIMS];
};

/* A seedd.Shard for an array of `ndim` axes. */
bool to_shard(PyObject *object, int32_t ndim, struct shard *shard);

/* A bytearray with room for `count` 64-bit words. */
PyObject *words_create(int64_t count, void **words);
