/* Which elements `seedctl draw` writes: a slice of a tensor, or of each of some samples. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>
#include <seedd/tensor.h>

struct row_range {
    uint64_t first, count;
};

/* With rows, axis 0 runs through their ids in the order given. */
struct box {
    int ndim;
    uint64_t whole[SEEDD_MAX_DIMS], first[SEEDD_MAX_DIMS], count[SEEDD_MAX_DIMS];
    bool dropped[SEEDD_MAX_DIMS]; /* by a single index, as in NumPy */
    struct row_range *rows;       /* NULL without rows; the caller frees it, also after a failure */
};

/* Cuts the texts up. `slice` and `rows` may be NULL. */
seedd_status box_read(struct box *box, char *shape, char *slice, char *rows);

/* The ids at `count` places of axis 0, from `first` on. */
void box_row_ids(const struct box *box, uint64_t first, size_t count, uint64_t *ids);
