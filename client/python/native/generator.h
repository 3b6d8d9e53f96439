/* seedd.Generator. */
#pragma once

#include "errors.h"

PyObject *generator_type_create(void);

/* A seedd.Generator that closes `handle`, also if this fails. It keeps `job`, if any, alive. */
PyObject *generator_own(seedd_generator *handle, PyObject *job);

/* A seedd.Generator for the job's default generator; for NULL, the calling rank's. */
PyObject *generator_borrow(PyObject *job);

/* The handle is good until Python code next runs, or between the two calls below. */
bool generator_handle(PyObject *self, seedd_generator **handle);
PyThreadState *generator_release_gil(PyObject *self);
void generator_take_gil(PyObject *self, PyThreadState *thread);
