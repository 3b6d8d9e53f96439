/* Turns failures into Python exceptions. In this extension, false or NULL means that one is set. */
#pragma once

#include <Python.h>

#include <seedd.h>

/* An attribute of one of the package's Python modules. */
PyObject *package_attribute(const char *module, const char *name);

/* Raises seedd.Error, formatted as by PyUnicode_FromFormat. Always false. */
bool raise_error(seedd_status status, const char *format, ...) __attribute__((cold));

/* Raises TypeError: "`role` must be `expected`, not TYPE". Always false. */
bool raise_wrong_type(const char *role, const char *expected, PyObject *found)
    __attribute__((cold));

/* Raises the library's latest failure, unless a signal handler has raised during the call. */
bool succeeded(seedd_status status);

PyObject *none_if(bool success);

/* Makes the enumeration seedd.Status. */
PyObject *status_type_create(void);
