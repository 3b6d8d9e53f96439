/* What the extension's types share. */
#pragma once

#include "errors.h"

/* The function and flags of a PyMethodDef. */
#define WITH_KEYWORDS(function)                                                                    \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

/* `tables` ends with NULL, and lets a type's methods be spread over several files. */
PyObject *type_create(const char *name, size_t size, newfunc create, destructor destroy,
                      PyGetSetDef *properties, PyMethodDef *const *tables);

/* The last step of a type's destructor. */
void instance_free(PyObject *self);
