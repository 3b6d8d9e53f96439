/* Fault tests are seeded by SEEDD_FAULT_SEED, and take their long form with SEEDD_FAULT_LONG. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <xxhash.h>

static inline bool fault_is_long(void) {
    return getenv("SEEDD_FAULT_LONG");
}

/* Below `bound`. Each use steps `*counter`, which may start anywhere. */
static inline uint64_t chance(uint64_t *counter, uint64_t bound) {
    const char *seed = getenv("SEEDD_FAULT_SEED");
    ++*counter;
    return XXH3_64bits_withSeed(counter, sizeof *counter, seed ? strtoull(seed, nullptr, 10) : 1) %
           bound;
}
