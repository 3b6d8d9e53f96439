/* The handle inside seedd.Sampler. */
#pragma once

#include <Python.h>

PyObject *sampler_type_create(void);
