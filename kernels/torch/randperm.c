/* No swap target depends on the data, so targets are computed a block ahead and prefetched. */
#include "kernels/torch/randperm.h"

#include <string.h>
#include <sys/param.h>

#include "kernels/torch/vectorize.h"
#include "kernels/unaligned.h"

enum {
    INSIDE_OUT_FROM = UINT32_MAX / 20, /* PyTorch changes its method at this n */
    CACHED = 1 << 17,                  /* up to this n, prefetching costs more than it saves */
    BLOCK = 1024,
    AHEAD = 64 /* swaps between a prefetch and its use */
};

struct vector {
    char *data;
    int64_t stride;
};

static inline void *entry(struct vector vector, int64_t i) {
    return vector.data + i * vector.stride;
}

/* Turns words into the targets i + word % (n - i), from i = first on. The quotient of two 32-bit
 * numbers never rounds up to an integer in f64, and it fits in i32 since n - i is at least 2. */
static inline void find_targets(uint32_t *words, int32_t count, int32_t first, int32_t n) {
    for (int32_t k = 0; k < count; k++) {
        int32_t left = n - first - k;
        uint32_t quotient = (uint32_t)(int32_t)((double)words[k] / left);
        words[k] += (uint32_t)(first + k) - quotient * (uint32_t)left;
    }
}

static inline void write_identity(struct vector work, int32_t n) {
    if (work.stride == 4) {
        for (int32_t i = 0; i < n; i++)
            ((unaligned_u32 *)work.data)[i] = (uint32_t)i;
    } else {
        for (int32_t i = 0; i < n; i++)
            *(unaligned_u32 *)entry(work, i) = (uint32_t)i;
    }
}

/* Swaps entry i with a later one, which settles it. The unsettled entries are 32-bit numbers in
 * `work`, which shares memory with `out`: writing out[i] may overwrite work[0] to work[i]. */
static inline void shuffle_forward(struct twister *twister, struct vector work, struct vector out,
                                   int bytes, int32_t n) {
    uint32_t targets[BLOCK + AHEAD] = {};
    int32_t swaps = n - 1;
    int32_t drawn = 0;
    write_identity(work, n);
    for (int32_t first = 0; first < swaps; first += BLOCK) {
        int32_t fresh = (int32_t)MIN(swaps, first + BLOCK + AHEAD) - drawn;
        twister_draw(twister, targets + (drawn - first), fresh);
        find_targets(targets + (drawn - first), fresh, drawn, n);
        drawn += fresh;
        int64_t count = MIN(BLOCK, swaps - first);
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++) {
            if (n > CACHED)
                __builtin_prefetch(entry(work, targets[k + AHEAD]), 1);
            unaligned_u32 *target = entry(work, targets[k]);
            uint32_t settled = *target;
            *target = *(unaligned_u32 *)entry(work, first + k);
            store_integer(entry(out, first + k), 0, bytes, settled);
        }
        memcpy(targets, targets + BLOCK, AHEAD * sizeof *targets);
    }
    store_integer(entry(out, swaps), 0, bytes, *(unaligned_u32 *)entry(work, swaps));
}

/* Puts i at a place up to i, and what was there at i. */
static void shuffle_inside_out(struct twister *twister, struct vector out, int bytes, int64_t n) {
    uint32_t words[2 * AHEAD];
    void *targets[AHEAD];
    for (int64_t first = 0; first < n; first += AHEAD) {
        int64_t count = MIN(AHEAD, n - first);
        twister_draw(twister, words, 2 * count);
        for (int64_t k = 0; k < count; k++) {
            targets[k] = entry(out, (int64_t)(twister_pair(words, k) % (uint64_t)(first + k + 1)));
            __builtin_prefetch(targets[k], 1);
        }
        for (int64_t k = 0; k < count; k++) {
            store_integer(entry(out, first + k), 0, bytes, load_integer(targets[k], 0, bytes));
            store_integer(targets[k], 0, bytes, first + k);
        }
    }
}

static inline void randperm(struct twister *twister, void *out, int64_t n, int bytes,
                            int64_t stride) {
    struct vector vector = {out, stride};
    if (n == 0)
        return;
    if (n >= INSIDE_OUT_FROM)
        shuffle_inside_out(twister, vector, bytes, n);
    else if (bytes == 8 && stride == 8) /* Working in the upper half halves the memory to search. */
        shuffle_forward(twister, (struct vector){vector.data + 4 * n, 4}, (struct vector){out, 8},
                        8, (int32_t)n);
    else if (bytes == 8)
        shuffle_forward(twister, vector, vector, 8, (int32_t)n);
    else
        shuffle_forward(twister, vector, vector, 4, (int32_t)n);
}

VECTORIZE(torch_randperm, randperm,
          (struct twister * twister, void *out, int64_t n, int bytes, int64_t stride), twister, out,
          n, bytes, stride)
