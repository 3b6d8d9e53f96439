/* Finds many entries of a permutation at once, for one instruction set. */
#include "kernels/cpu/backend.h"
#include "kernels/transforms/permutation.h"

/* The entries that are not yet below n. */
struct walkers {
    alignas(CACHE_LINE) uint32_t left[2 * BATCH_BLOCKS];
    alignas(CACHE_LINE) uint32_t right[2 * BATCH_BLOCKS];
    uint16_t slot[2 * BATCH_BLOCKS];
};

/* Rounds are the outer loop, so that neighbouring vectors hide each other's latency. */
static void apply_rounds(const struct permutation_shape *given, const uint32_t given_key[4],
                         struct walkers *walkers, size_t count) {
    const struct permutation_shape shape = *given;
    const uint32_t key[4] = {given_key[0], given_key[1], given_key[2], given_key[3]};
    uint32_t *left = walkers->left;
    uint32_t *right = walkers->right;
    for (uint32_t round = 0; round < shape.rounds; round++) {
        for (size_t i = 0; i < count; i += LANE_COUNT)
            store_words(left, i,
                        permutation_next_left(&shape, key, round, load_words(left, i),
                                              load_words(right, i)));
        for (size_t i = 0; i < count; i += LANE_COUNT)
            store_words(right, i,
                        permutation_next_right(&shape, key, round, load_words(left, i),
                                               load_words(right, i)));
    }
}

void FOR_ISA(permute)(const struct permutation_shape *given, const uint32_t key[4], uint64_t first,
                      size_t count, uint64_t *entries) {
    const struct permutation_shape shape = *given;
    struct walkers w;
    for (size_t start = 0; start < count; start += TRANSFORM_STEP) {
        for (size_t i = start; i < start + TRANSFORM_STEP; i++)
            permutation_split(&shape, first + i, &w.left[i], &w.right[i]);
    }
    apply_rounds(&shape, key, &w, count);

    size_t outside = 0;
    for (size_t start = 0; start < count; start += TRANSFORM_STEP) {
        size_t end = start + TRANSFORM_STEP < count ? start + TRANSFORM_STEP : count;
        uint64_t signs = 0;
        for (size_t i = start; i < end; i++) {
            entries[i] = permutation_join(&shape, w.left[i], w.right[i]);
            signs |= shape.n - 1 - entries[i];
        }
        for (size_t i = start; signs >> 63 && i < end; i++) {
            w.slot[outside] = (uint16_t)i;
            outside += entries[i] >= shape.n;
        }
    }
    while (outside > 0) {
        size_t walking = outside;
        for (size_t i = 0; i < walking; i++)
            permutation_split(&shape, entries[w.slot[i]], &w.left[i], &w.right[i]);
        apply_rounds(&shape, key, &w, walking);
        outside = 0;
        for (size_t i = 0; i < walking; i++) {
            uint64_t entry = entries[w.slot[i]] = permutation_join(&shape, w.left[i], w.right[i]);
            w.slot[outside] = w.slot[i];
            outside += entry >= shape.n;
        }
    }
}
