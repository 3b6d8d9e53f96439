/* Hashes one chunk on the CPU. It is compiled once for each instruction set. */
#include <string.h>

#include "kernels/fingerprint/fingerprint.h"
#include "kernels/fingerprint/strand.h"

enum {
    VECTORS = STRIPE_BYTES / sizeof(strands),
    CACHE_LINE_BYTES = 64,
    PREFETCH_BYTES = 4096
};

static const uint32_t keys_within_chunk[CHUNK_STRANDS][4] = {
    {0},  {1},  {2},  {3},  {4},  {5},  {6},  {7},  {8},  {9},  {10}, {11}, {12}, {13}, {14}, {15},
    {16}, {17}, {18}, {19}, {20}, {21}, {22}, {23}, {24}, {25}, {26}, {27}, {28}, {29}, {30}, {31}};

static inline strands load(const void *stripe, size_t vector) {
    strands loaded;
    memcpy(&loaded, (const char *)stripe + vector * sizeof loaded, sizeof loaded);
    return loaded;
}

void HASH_CHUNK(const char *data, size_t stripes, uint64_t number, struct fingerprint *sum) {
    union {
        strands vectors[VECTORS];
        struct fingerprint hashes[CHUNK_STRANDS];
    } state;
    for (size_t i = 0; i < VECTORS; i++)
        state.vectors[i] = strands_start();
    for (; stripes > 0; stripes--, data += STRIPE_BYTES) {
        /* The processor's own prefetching stops at the end of each page. */
        for (size_t line = 0; line < STRIPE_BYTES; line += CACHE_LINE_BYTES)
            __builtin_prefetch(data + PREFETCH_BYTES + line);
#pragma GCC unroll 16
        for (size_t i = 0; i < VECTORS; i++)
            state.vectors[i] = strands_absorb(state.vectors[i], load(data, i));
    }
    strands first_key = strands_key(number * CHUNK_STRANDS);
    for (size_t i = 0; i < VECTORS; i++)
        state.vectors[i] =
            strands_finish(state.vectors[i], strands_add(first_key, load(keys_within_chunk, i)));
    struct fingerprint total = *sum;
    for (size_t i = 0; i < CHUNK_STRANDS; i++) {
        total.low += state.hashes[i].low;
        total.high += state.hashes[i].high;
    }
    *sum = total;
}
