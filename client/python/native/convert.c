#include "convert.h"

#include <stdckdint.h>
#include <stdio.h>
#include <string.h>

static PyObject *exact_integer(PyObject *object, const char *role) {
    if (PyIndex_Check(object))
        return PyNumber_Index(object);
    raise_wrong_type(role, "an integer", object);
    return nullptr;
}

/* Takes the reference to `integer`. */
static bool check_range(PyObject *integer, bool fits, const char *role, const char *range) {
    if (!fits) {
        PyErr_Clear();
        PyObject *digits = PyObject_Str(integer); /* Python refuses to print thousands of them */
        PyErr_Clear();
        raise_error(SEEDD_ERROR_ARGUMENT, "%s is %V; it must be from %s", role, digits, "huge",
                    range);
        Py_XDECREF(digits);
    }
    Py_DECREF(integer);
    return fits;
}

bool to_uint64(PyObject *object, const char *role, uint64_t *value) {
    PyObject *integer = exact_integer(object, role);
    if (!integer)
        return false;
    *value = PyLong_AsUnsignedLongLong(integer);
    return check_range(integer, *value != UINT64_MAX || !PyErr_Occurred(), role, "0 to 2**64 - 1");
}

bool to_int64(PyObject *object, const char *role, int64_t *value) {
    PyObject *integer = exact_integer(object, role);
    if (!integer)
        return false;
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(integer, &overflow);
    return check_range(integer, !overflow, role, "-2**63 to 2**63 - 1");
}

bool to_int32(PyObject *object, const char *role, int32_t *value) {
    int64_t wide = 0;
    if (!to_int64(object, role, &wide))
        return false;
    *value = (int32_t)wide;
    return *value == wide ||
           raise_error(SEEDD_ERROR_ARGUMENT, "%s is %lld, which does not fit in 32 bits", role,
                       (long long)wide);
}

bool to_double(PyObject *object, const char *role, double *value) {
    *value = PyFloat_AsDouble(object);
    if (*value != -1.0 || !PyErr_Occurred())
        return true;
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
        return false;
    PyErr_Clear();
    return raise_wrong_type(role, "a real number", object);
}

bool to_complex(PyObject *object, const char *role, double *real, double *imaginary) {
    *imaginary = 0;
    if (PyFloat_Check(object) || PyLong_Check(object))
        return to_double(object, role, real);
    if (!PyNumber_Check(object))
        return raise_wrong_type(role, "a number", object);
    PyObject *number = PyObject_CallFunctionObjArgs((PyObject *)&PyComplex_Type, object, nullptr);
    if (!number)
        return false;
    *real = PyComplex_RealAsDouble(number);
    *imaginary = PyComplex_ImagAsDouble(number);
    Py_DECREF(number);
    return true;
}

bool to_timeout(PyObject *object, double *seconds) {
    if (!given(object))
        return true;
    /* The library would read 0 as its default. */
    return to_double(object, "timeout", seconds) &&
           (*seconds > 0 ||
            raise_error(SEEDD_ERROR_ARGUMENT, "timeout is %R; it must be above 0 seconds", object));
}

bool to_pointer(PyObject *object, const char *role, void **pointer) {
    if (!given(object))
        return true;
    if (!PyLong_Check(object))
        return raise_wrong_type(role, "an address as an integer", object);
    *pointer = PyLong_AsVoidPtr(object);
    return !PyErr_Occurred();
}

bool to_text(PyObject *object, const char *role, const char **text) {
    if (!PyUnicode_Check(object))
        return raise_wrong_type(role, "a string", object);
    Py_ssize_t length = 0;
    *text = PyUnicode_AsUTF8AndSize(object, &length);
    return *text && (strlen(*text) == (size_t)length ||
                     raise_error(SEEDD_ERROR_ARGUMENT, "%s holds a NUL character", role));
}

bool to_optional_text(PyObject *object, const char *role, const char **text) {
    return !given(object) || to_text(object, role, text);
}

bool to_choice(PyObject *object, const char *role, const char *const *choices, int *choice) {
    const char *text = "";
    if (!to_text(object, role, &text))
        return false;
    char listed[128] = "";
    for (*choice = 0; choices[*choice]; ++*choice) {
        if (strcmp(text, choices[*choice]) == 0)
            return true;
        size_t used = strlen(listed);
        snprintf(listed + used, sizeof listed - used, "%s'%s'", used ? " or " : "",
                 choices[*choice]);
    }
    return raise_error(SEEDD_ERROR_ARGUMENT, "%s is %R; it must be %s", role, object, listed);
}

bool axis_names_read(PyObject *object, const char *role, struct axis_names *axes) {
    *axes = (struct axis_names){};
    if (!PySequence_Check(object) && !PyAnySet_Check(object))
        return raise_wrong_type(role, "a list of axis names", object);
    axes->owner = PyUnicode_Check(object) ? PyTuple_Pack(1, object) : PySequence_Tuple(object);
    if (!axes->owner)
        return false;
    axes->count = (size_t)PyTuple_Size(axes->owner);
    axes->names = PyMem_Calloc(axes->count, sizeof *axes->names);
    if (!axes->names)
        return PyErr_NoMemory();
    for (size_t i = 0; i < axes->count; i++) {
        if (!to_text(PyTuple_GetItem(axes->owner, (Py_ssize_t)i), "an axis name", &axes->names[i]))
            return false;
    }
    return true;
}

void axis_names_release(struct axis_names *axes) {
    PyMem_Free(axes->names);
    Py_XDECREF(axes->owner);
}

static bool to_coordinates(PyObject *object, const char *role, int32_t ndim, int64_t *values) {
    if (!PySequence_Check(object))
        return raise_wrong_type(role, "a sequence of integers", object);
    Py_ssize_t count = PySequence_Size(object);
    if (count != ndim)
        return count >= 0 &&
               raise_error(SEEDD_ERROR_ARGUMENT, "%s has %zd entries, but the array has %d axes",
                           role, count, (int)ndim);
    bool ok = true;
    for (int axis = 0; ok && axis < ndim; axis++) {
        PyObject *item = PySequence_GetItem(object, axis);
        ok = item && to_int64(item, role, &values[axis]);
        Py_XDECREF(item);
    }
    return ok;
}

bool to_shard(PyObject *object, int32_t ndim, struct shard *shard) {
    if (!PyTuple_Check(object) || PyTuple_Size(object) != 2)
        return raise_wrong_type("shard", "a seedd.Shard(global_shape, origin)", object);
    return to_coordinates(PyTuple_GetItem(object, 0), "the shard's global_shape", ndim,
                          shard->global_shape) &&
           to_coordinates(PyTuple_GetItem(object, 1), "the shard's origin", ndim, shard->origin);
}

PyObject *words_create(int64_t count, void **words) {
    Py_ssize_t bytes = 0;
    if (ckd_mul(&bytes, count, sizeof(int64_t)))
        return PyErr_NoMemory();
    /* Resizing, since a failed PyByteArray_FromStringAndSize prints a spurious error in 3.11. */
    PyObject *array = PyByteArray_FromStringAndSize(nullptr, 0);
    if (array && PyByteArray_Resize(array, bytes) < 0)
        Py_CLEAR(array);
    if (array)
        *words = PyByteArray_AsString(array);
    return array;
}
