/* Takes a draw from its Python arguments to the library and back. */
#pragma once

#include "convert.h"

enum {
    MAX_PARAMETERS = 5
};

enum parameter_type {
    OUTPUT,
    INPUT,
    REAL,
    COMPLEX,
    SIGNED,
    UNSIGNED,
};

struct parameter {
    const char *name;
    enum parameter_type type;
    double otherwise; /* for a real, complex or unsigned parameter that is not required */
};

union number {
    struct {
        double real, imaginary;
    };
    int64_t integer;
    uint64_t natural;
};

struct draw {
    seedd_generator *generator;
    const seedd_tensor *in, *out;
    union number numbers[MAX_PARAMETERS]; /* by position */
    const seedd_draw_options *options;
};

struct draw_method {
    const char *name;
    seedd_status (*run)(const struct draw *draw); /* without the GIL */
    unsigned other_elements;                      /* what it takes besides ELEMENT_EXACT */
    bool needs_offset;
    int required;
    struct parameter parameters[MAX_PARAMETERS]; /* an input, if there is one, comes first */
};

/* The body of a METH_FASTCALL | METH_KEYWORDS method of a generator. Returns the output. */
PyObject *draw_call(const struct draw_method *method, PyObject *self, PyObject *const *arguments,
                    Py_ssize_t positional, PyObject *keywords);
