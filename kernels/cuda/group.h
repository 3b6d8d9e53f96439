/* One group of a draw: its random words, and its way from and to memory. All loops unroll, because
 * an array that is indexed at run time leaves the registers. */
#pragma once

#include "kernels/address.h"
#include "kernels/cuda/draw.h"
#include "kernels/cuda/kernel.h"
#include "kernels/transforms/all.h"
#include "kernels/transforms/ties.h"

/* Constant in each kernel. */
struct variant {
    enum transform transform;
    int size;                              /* of a group */
    int random_bytes, in_bytes, out_bytes; /* of an element */
};

#define DTYPE_BYTES(dtype)                                                                         \
    ((dtype) == SEEDD_COMPLEX128                                                  ? 16             \
     : (dtype) == SEEDD_F64 || (dtype) == SEEDD_I64 || (dtype) == SEEDD_COMPLEX64 ? 8              \
     : (dtype) == SEEDD_F32 || (dtype) == SEEDD_I32                               ? 4              \
     : (dtype) == SEEDD_U8                                                        ? 1              \
                                                                                  : 2)

GPU_FUNCTION struct variant variant_of(enum transform transform, seedd_dtype dtype, int bits) {
    int out_bytes = DTYPE_BYTES(dtype);
    int in_bytes = transform == TRANSFORM_dropout ? out_bytes
                   : transform == TRANSFORM_round ? 4
                                                  : 0;
    struct variant variant = {transform, DRAW_GROUP_SIZE(transform, out_bytes), bits / 8, in_bytes,
                              out_bytes};
    return variant;
}

/* At most four elements of 128 random bits, or eight of f32 input, make 16 bytes. */
struct group {
    uint32_t random[16], in[8], out[4];
};

GPU_FUNCTION struct draw_key derive_key(const struct draw_common *common, bool for_ties) {
    struct stream_key key = common->key;
    uint64_t offset = common->offset;
    if (common->address) {
        key.low = common->address[0];
        key.high = common->address[1];
        offset += common->address[2];
    }
    return draw_key_derive(key, offset, common->kind, common->has_rows, for_ties);
}

GPU_FUNCTION struct draw_key main_key(const struct draw_common *common) {
    return common->address ? derive_key(common, false) : common->derived;
}

GPU_FUNCTION void find_words(struct variant variant, struct draw_key key, uint64_t number,
                             uint64_t row, uint32_t *random) {
    int word_count = variant.size * variant.random_bytes / 4;
    if (word_count >= 4) {
        GPU_UNROLL
        for (int at = 0; at < word_count; at += 4)
            draw_block(key, number * (word_count / 4) + at / 4, row, random + at);
        return;
    }
    /* A group that takes only a part of its block moves that part to the front. */
    draw_block(key, number / (4 / word_count), row, random);
    uint32_t first_word = (uint32_t)number * word_count;
    if (first_word & 2) {
        random[0] = random[2];
        random[1] = random[3];
    }
    if (first_word & 1)
        random[0] = random[1];
}

GPU_FUNCTION void settle_ties(struct variant variant, const struct draw_common *common,
                              uint64_t index, uint64_t row, uint32_t *random) {
    const struct parameters *p = &common->parameters;
    int bytes = variant.random_bytes;
    bool tied = false;
    GPU_UNROLL
    for (int i = 0; i < variant.size; i++)
        tied |= is_tie(p, (uint32_t)load_integer(random, i, bytes), bytes);
    if (!tied)
        return;
    /* Ties are rare, so this loop stays rolled, and rotates the words instead of indexing them. */
    struct draw_key tie_key = derive_key(common, true);
    GPU_NO_UNROLL
    for (int turn = 0; turn < variant.size; turn++) {
        uint32_t value = (uint32_t)load_integer(random, 0, bytes);
        if (is_tie(p, value, bytes))
            value = settle_tie(p, value, bytes, tie_bits(tie_key, index + turn, row));
        GPU_UNROLL
        for (int i = 1; i < variant.size; i++)
            store_integer(random, i - 1, bytes, load_integer(random, i, bytes));
        store_integer(random, variant.size - 1, bytes, value);
    }
}

#if REAL_BITS == 32
GPU_FUNCTION void find_entries(struct variant variant, const struct permutation_shape *shape,
                               struct draw_key key, uint64_t index, uint64_t row,
                               uint32_t *entries) {
    uint32_t round_key[4];
    draw_block(key, shape->n, row, round_key);
    GPU_UNROLL
    for (int i = 0; i < variant.size; i++) {
        /* The last group may reach past n, from where the walk need not end. */
        uint64_t position = index + i < shape->n ? index + i : 0;
        store_integer(entries, i, 8, permutation_entry(shape, round_key, position));
    }
}
#endif

/* A group's number is its first index divided by its size. */
GPU_FUNCTION void group_draw(struct variant variant, const struct draw_common *common,
                             struct draw_key key, uint64_t number, uint64_t row,
                             struct group *group) {
    uint64_t index = number * variant.size;
#if REAL_BITS == 32
    if (variant.transform == TRANSFORM_permutation)
        find_entries(variant, &common->parameters.permutation, key, index, row, group->random);
#endif
    if (variant.transform != TRANSFORM_permutation)
        find_words(variant, key, number, row, group->random);
    if (tie_word_bytes(variant.transform))
        settle_ties(variant, common, index, row, group->random);
}

/* Both take memory that is aligned to `bytes`, or to 16. */
GPU_FUNCTION void load_aligned(void *registers, const char *memory, int bytes) {
    if (bytes >= 16) {
        GPU_UNROLL
        for (int at = 0; at < bytes; at += 16) {
            gpu_wide wide = *(const gpu_wide *)(memory + at);
            memcpy((char *)registers + at, &wide, sizeof wide);
        }
    } else if (bytes > 0) {
        store_integer(registers, 0, bytes,
                      bytes == 8   ? *(const uint64_t *)memory
                      : bytes == 4 ? *(const uint32_t *)memory
                                   : *(const uint16_t *)memory);
    }
}

GPU_FUNCTION void store_aligned(char *memory, const void *registers, int bytes) {
    if (bytes == 16) {
        gpu_wide wide;
        memcpy(&wide, registers, sizeof wide);
        *(gpu_wide *)memory = wide;
    } else if (bytes == 8) {
        *(uint64_t *)memory = load_integer(registers, 0, 8);
    } else if (bytes == 4) {
        *(uint32_t *)memory = (uint32_t)load_integer(registers, 0, 4);
    } else if (bytes == 2) {
        *(uint16_t *)memory = (uint16_t)load_integer(registers, 0, 2);
    } else {
        *memory = *(const char *)registers;
    }
}

/* Two elements at a time, the least that every transform takes, so that its own loop vanishes. */
#define GROUP_TRANSFORM(name, dtype, variant, common, group)                                       \
    GPU_UNROLL                                                                                     \
    for (int i = 0; i < (variant).size; i += 2)                                                    \
    transform_##name(&(common).parameters, (char *)(group).random + i * (variant).random_bytes,    \
                     (char *)(group).in + i * (variant).in_bytes,                                  \
                     (char *)(group).out + i * (variant).out_bytes, (variant).size > 1 ? 2 : 1,    \
                     dtype)
