/* What the extension's types share. */
#pragma once

#include "errors.h"

/* The function and flags of a PyMethodDef. */
#define WITH_KEYWORDS(function)                                                                    \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

/* Lets a type's methods be spread over several files. */
bool type_add_methods(PyObject *type, PyMethodDef *methods);

/* The last step of a type's destructor. */
void instance_free(PyObject *self);
