/* Groups of ranks, and tensors with known contents on the host or a GPU. Checks inside a rank use
 * REQUIRE, which works in a forked process and without Criterion. */
#pragma once

#include <seedd.h>

#include "tests/gpu/harness.h"
#include "tests/support/require.h"
#include "tests/support/views.h"

#define OPTIONS(...)                                                                               \
    (&(seedd_broadcast_options){.size = sizeof(seedd_broadcast_options), __VA_ARGS__})

struct group_test {
    int dp, tp;      /* with tp 0, the mesh has one axis */
    bool threads;    /* in place of processes */
    unsigned killed; /* a bit for each rank that is to end by SIGKILL */
    bool (*interrupted)(void *context);
};

/* Joins the ranks through a daemon of their own, and runs `body` on each. */
void run_group(struct group_test test, void (*body)(seedd_job *job, int rank));

enum {
    ON_HOST = -1
};

/* A tensor in a buffer of its own, which also has bytes that no broadcast may touch. */
struct sample {
    struct test_view view;
    char *buffer;
    int gpu;
};

/* `layout` seeds the strides, and 0 means row-major. `contents` seeds the elements. A GPU must be
 * current. */
seedd_named_tensor sample_create(struct sample *sample, const char *name, seedd_tensor shape,
                                 uint64_t layout, uint64_t contents, int gpu);
bool sample_holds(const struct sample *sample, uint64_t contents);
void sample_free(struct sample *sample);

/* Tensors of many sizes, dtypes and strides, some equal already, each on the host or on `gpu`. */
void check_assorted_tensors(seedd_job *job, int gpu, void *stream);

/* On four ranks: a tensor split in halves, one split in quarters, and a whole one. */
void check_shards(seedd_job *job, int gpu);
