/* Writes a row-major array piece by piece. Failures show in ferror. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include <seedd/tensor.h>

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_NPY,
    FORMAT_RAW,
    FORMAT_COUNT
};

struct array_writer {
    FILE *file;
    enum format format;
    seedd_dtype dtype;
    int ndim;
    const uint64_t *shape;
    uint64_t written; /* elements */
};

void array_begin(const struct array_writer *writer);
void array_write(struct array_writer *writer, const void *elements, size_t count);
void array_end(const struct array_writer *writer);
