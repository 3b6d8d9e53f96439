/* What seedd._frameworks says about an array's type. Each description lives forever. */
#pragma once

#include "dlpack_abi.h"
#include "errors.h"

/* The fields are those of _frameworks.Framework, with NULL for None. */
struct framework {
    const struct dlpack_exchange *exchange_api;
    PyObject *export;
    bool immutable, always_writable;
    PyObject *tracks_gradient, *gradients_enabled;
    PyObject *is_negated, *is_conjugated;
    PyObject *storage_offset;
    PyObject *mark_changed;
};

const struct framework *framework_of(PyObject *object);
