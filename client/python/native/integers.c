#include "integers.h"

#include <stdio.h>
#include <string.h>

#include "convert.h"

bool is_python_sequence(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object) || PyRange_Check(object);
}

static bool allocate(struct integers *integers, int64_t count) {
    integers->count = count;
    integers->values = PyMem_New(uint64_t, count);
    return integers->values || PyErr_NoMemory();
}

static bool read_sequence(PyObject *object, const char *role, struct integers *integers) {
    Py_ssize_t count = PySequence_Size(object);
    bool ok = count >= 0 && allocate(integers, count);
    char entry[64];
    snprintf(entry, sizeof entry, "an entry of %s", role);
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *item = PySequence_GetItem(object, i);
        ok = item && to_uint64(item, entry, &integers->values[i]);
        Py_XDECREF(item);
    }
    return ok;
}

/* Returns the union of the entries' bits: a loop that cannot end early is vectorised. */
static uint64_t widen(const char *entries, int64_t step, bool wide, int64_t count,
                      uint64_t *restrict values) {
    uint64_t seen = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t value = 0;
        uint32_t narrow = 0;
        if (wide)
            memcpy(&value, entries + i * step, sizeof value);
        else
            memcpy(&narrow, entries + i * step, sizeof narrow);
        seen |= values[i] = value | narrow;
    }
    return seen;
}

bool integers_copy(const struct array *array, const char *role, struct integers *integers) {
    const seedd_tensor *tensor = &array->tensor;
    *integers = (struct integers){};
    if (tensor->device.type != SEEDD_HOST)
        return raise_error(SEEDD_ERROR_ARGUMENT, "%s must be in host memory", role);
    bool wide = tensor->dtype == SEEDD_I64;
    if (tensor->ndim != 1 || (!wide && tensor->dtype != SEEDD_I32))
        return raise_error(SEEDD_ERROR_ARGUMENT, "%s must be a vector of 32- or 64-bit integers",
                           role);
    if (!tensor->data && tensor->shape[0])
        return raise_error(SEEDD_ERROR_ARGUMENT, "%s has no memory", role);
    if (!allocate(integers, tensor->shape[0]))
        return false;
    int64_t step = (tensor->strides ? tensor->strides[0] : 1) * (wide ? 8 : 4);
    uint64_t sign = array->element == ELEMENT_EXACT ? UINT64_C(1) << (wide ? 63 : 31) : 0;
    /* With a constant step, the usual case is a loop of its own. */
    uint64_t seen = wide && step == 8
                        ? widen(tensor->data, 8, true, integers->count, integers->values)
                        : widen(tensor->data, step, wide, integers->count, integers->values);
    if (!(seen & sign))
        return true;
    long long at = 0;
    while (!(integers->values[at] & sign))
        at++;
    return raise_error(SEEDD_ERROR_ARGUMENT, "entry %lld of %s is negative", at, role);
}

bool integers_read(PyObject *object, const char *role, struct integers *integers) {
    *integers = (struct integers){};
    if (is_python_sequence(object))
        return read_sequence(object, role, integers);
    struct array array;
    if (!array_open(&array, object, role, ACCESS_READ, ELEMENT_EXACT | ELEMENT_OTHER_SIGN))
        return false;
    bool ok = integers_copy(&array, role, integers);
    array_close(&array);
    return ok;
}

void integers_release(struct integers *integers) {
    PyMem_Free(integers->values);
}
