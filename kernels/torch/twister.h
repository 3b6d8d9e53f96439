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
};

void twister_seed(struct twister *twister, uint32_t seed);
void twister_draw(struct twister *restrict twister, uint32_t *restrict out, size_t count);
