/* The inner loops, compiled once for each instruction set. */
#pragma once

#include <stddef.h>

#include "kernels/cpu/isa.h"
#include "kernels/dtype.h"
#include "kernels/plan.h"

enum {
    /* A batch's words stay in the first-level cache between Philox and the transform. */
    BATCH_BLOCKS = 384,
    /* Buffers of blocks are this much longer, since loops finish their last vectors. */
    SPARE_BLOCKS = 48,
    /* A transform's count is a multiple of this. */
    TRANSFORM_STEP = 32,
    CACHE_LINE = 64
};

/* Runs of neighbouring elements of one row. Each has the blocks from its first element's up to the
 * next run's. A slot is one element's share of a block, counted over all runs. */
struct runs {
    size_t count, blocks;
    int shift; /* a block has 2^shift slots */
    alignas(CACHE_LINE) uint64_t index[BATCH_BLOCKS];
    uint64_t row[BATCH_BLOCKS];
    uint32_t slot[BATCH_BLOCKS];
};

/* Memory traffic that is spread over Philox's loop, where its waits cost nothing. */
struct traffic {
    struct prefetch {
        const char *next;       /* never NULL, since it is added to */
        size_t bytes_per_block; /* 0: none */
    } in, out;
    /* A copy that bypasses the cache where the processor can. */
    struct streamed_copy {
        char *to;
        const char *from;
        size_t bytes;
    } copy;
};

typedef void transform_function(const struct parameters *parameters, const void *random,
                                const void *in, void *out, size_t count);
typedef transform_function *const transform_table[TRANSFORM_COUNT][DTYPE_COUNT];

/* Writes the runs' blocks one after another. */
typedef void philox_function(struct draw_key key, const struct runs *runs,
                             const struct traffic *traffic, uint32_t *blocks);

/* Entries [first, first + count) of a permutation, for count up to 2 * BATCH_BLOCKS. */
typedef void permute_function(const struct permutation_shape *shape, const uint32_t key[4],
                              uint64_t first, size_t count, uint64_t *entries);

struct backend {
    philox_function *philox;
    /* The first tie in [from, count), or count. */
    size_t (*find_tie)(const struct recipe *recipe, const void *random, size_t from, size_t count);
    permute_function *permute;
    void (*stream)(struct streamed_copy copy);
    const transform_table *singles, *doubles;
};

/* The build defines ISA as the instruction set's name. */
#define JOIN_NAMES(first, second) first##_##second
#define JOIN_EXPANDED(first, second) JOIN_NAMES(first, second)
#define FOR_ISA(name) JOIN_EXPANDED(name, ISA)

#ifdef ISA
philox_function FOR_ISA(philox);
permute_function FOR_ISA(permute);
#endif

const struct backend *backend_for(enum isa isa);

static inline transform_function *backend_transform(const struct backend *backend,
                                                    const struct recipe *recipe) {
    transform_function *single = (*backend->singles)[recipe->transform][recipe->dtype];
    return single ? single : (*backend->doubles)[recipe->transform][recipe->dtype];
}
