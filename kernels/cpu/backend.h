/* The inner loops, compiled once for each instruction set. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "kernels/cpu/isa.h"
#include "kernels/dtype.h"
#include "kernels/plan.h"

enum {
    /* A batch's words stay in the first-level cache between Philox and the transform. */
    BATCH_BLOCKS = 256,
    /* Buffers of blocks are this much longer, since loops finish their last vectors. */
    SPARE_BLOCKS = 64,
    /* A transform's count is a multiple of this. */
    TRANSFORM_STEP = 32,
    CACHE_LINE = 64
};

/* Neighbouring blocks of one row. They do not cross a multiple of 2^32. */
struct block_run {
    uint64_t first, row;
    size_t count;
};

typedef void transform_function(const struct parameters *parameters, const void *random,
                                const void *in, void *out, size_t count);
typedef transform_function *const transform_table[TRANSFORM_COUNT][DTYPE_COUNT];

struct backend {
    /* Writes the runs' blocks one after another. */
    void (*philox)(struct draw_key key, const struct block_run *runs, size_t run_count,
                   uint32_t *blocks);

    /* The first tie in [from, count), or count. */
    size_t (*find_tie)(const struct recipe *recipe, const void *random, size_t from, size_t count);

    /* Entries [first, first + count) of a permutation, for count up to 2 * BATCH_BLOCKS. */
    void (*permute)(const struct permutation_shape *shape, const uint32_t key[4], uint64_t first,
                    size_t count, uint64_t *entries);

    /* A copy that bypasses the cache where the processor can. */
    void (*stream)(char *to, const char *from, size_t bytes);

    const transform_table *singles, *doubles;
};

/* The build defines ISA as the instruction set's name. */
#define JOIN_NAMES(first, second) first##_##second
#define JOIN_EXPANDED(first, second) JOIN_NAMES(first, second)
#define FOR_ISA(name) JOIN_EXPANDED(name, ISA)

const struct backend *backend_for(enum isa isa);

static inline transform_function *backend_transform(const struct backend *backend,
                                                    const struct recipe *recipe) {
    transform_function *single = (*backend->singles)[recipe->transform][recipe->dtype];
    return single ? single : (*backend->doubles)[recipe->transform][recipe->dtype];
}
