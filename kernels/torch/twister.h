/* MT19937, a block of words at a time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    TWISTER_WORDS = 624
};

struct twister {
    uint32_t words[TWISTER_WORDS];
    uint32_t used; /* of the words; all of them after seeding */
    bool refilled; /* since seeding */
};

void twister_seed(struct twister *twister, uint32_t seed);
void twister_draw(struct twister *restrict twister, uint32_t *restrict out, size_t count);

/* The i-th 64-bit draw in `words`: the earlier word is the high half. */
static inline uint64_t twister_pair(const uint32_t *words, size_t i) {
    return (uint64_t)words[2 * i] << 32 | words[2 * i + 1];
}
