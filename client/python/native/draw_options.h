/* The keywords that every draw takes. */
#pragma once

#include "convert.h"
#include "integers.h"

enum option {
    OPTION_SHARD,
    OPTION_ROWS,
    OPTION_LENGTHS,
    OPTION_OFFSET,
    OPTION_DEVICE_ADDRESS,
    OPTION_CUDA_STREAM,
    OPTION_COUNT,
};

extern const char *const option_names[OPTION_COUNT];

/* `options` points into the rest. */
struct draw_options {
    seedd_draw_options options;
    struct shard shard;
    seedd_rows rows;
    uint64_t offset;
    struct integers ids, lengths;
    struct array id_array, address_array;
    bool ids_open, address_open;
};

/* `values` holds NULL for each keyword that was not passed. Release whatever this returns. */
bool draw_options_read(struct draw_options *parsed, PyObject *const values[OPTION_COUNT],
                       const struct array *out);
void draw_options_release(struct draw_options *parsed);
