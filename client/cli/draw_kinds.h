/* The kinds of draw that `seedctl draw` offers. */
#pragma once

#include <seedd/draw.h>

enum parameter {
    PARAMETER_LOW,
    PARAMETER_HIGH,
    PARAMETER_MEAN,
    PARAMETER_MEAN_IMAGINARY,
    PARAMETER_STD,
    PARAMETER_RATE,
    PARAMETER_P,
    PARAMETER_GAIN,
    PARAMETER_VALUE,
    PARAMETER_COUNT
};

/* One piece of the output, for the library to fill. */
struct piece {
    seedd_generator *generator;
    const struct kind *kind;
    const union number *parameters;
    seedd_tensor out;
    size_t elements;
    float *input;           /* room for `elements` */
    uint64_t length, first; /* the whole last axis, and where the piece starts on it */
    seedd_draw_options options;
};

union number {
    double real;
    int64_t whole;
};

struct kind {
    const char *name;
    seedd_status (*draw)(const struct piece *piece);
    seedd_dtype dtype; /* the default */

    /* As a user would type them. "" has to be given, and NULL is not a parameter of this kind. */
    const char *defaults[PARAMETER_COUNT];
    bool whole_parameters;
    bool permutes;
    seedd_initializer initializer;
};

/* It ends with a NULL name. */
extern const struct kind draw_kinds[];
