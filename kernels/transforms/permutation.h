/* A keyed bijection on [0, n): a Feistel network on a slightly larger rectangle, applied again
 * until the result is below n. Its key is the block draw_block(key, n, row). */
#pragma once

#include "kernels/transforms/transform.h"

LANES_INLINE words permutation_hash(words half, uint32_t key) {
    words x = (half ^ key) * 0xD2511F53U;
    return (x ^ x >> 15) * 0xCD9E8D57U;
}

/* A round's two halves. They add: XORs would give only even permutations. */
LANES_INLINE words permutation_next_left(const struct permutation_shape *shape,
                                         const uint32_t key[4], uint32_t round, words left,
                                         words right) {
    words hash = permutation_hash(right, key[0] + round * (key[1] | 1U));
    words wrapped = left + scale_word(hash, shape->left_size) - shape->left_size;
    return bits_of(if_negative(wrapped, real_of(wrapped + shape->left_size), real_of(wrapped)));
}

LANES_INLINE words permutation_next_right(const struct permutation_shape *shape,
                                          const uint32_t key[4], uint32_t round, words left,
                                          words right) {
    words hash = permutation_hash(left, key[2] + round * (key[3] | 1U));
    return (right + (hash >> (32 - shape->right_bits))) & ~0U >> (32 - shape->right_bits);
}

LANES_INLINE void permutation_split(const struct permutation_shape *shape, uint64_t position,
                                    uint32_t *left, uint32_t *right) {
    *left = (uint32_t)(position >> shape->right_bits);
    *right = (uint32_t)position & ~0U >> (32 - shape->right_bits);
}

LANES_INLINE uint64_t permutation_join(const struct permutation_shape *shape, uint32_t left,
                                       uint32_t right) {
    return (uint64_t)left << shape->right_bits | right;
}

#if LANE_COUNT == 1
LANES_INLINE uint64_t permutation_entry(const struct permutation_shape *shape,
                                        const uint32_t key[4], uint64_t position) {
    uint32_t left;
    uint32_t right;
    permutation_split(shape, position, &left, &right);
    do {
        for (uint32_t round = 0; round < shape->rounds; round++) {
            left = permutation_next_left(shape, key, round, left, right);
            right = permutation_next_right(shape, key, round, left, right);
        }
        position = permutation_join(shape, left, right);
    } while (position >= shape->n);
    return position;
}
#endif
