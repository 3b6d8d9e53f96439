#include "kernels/torch/twister.h"

#include "kernels/torch/vectorize.h"

enum {
    FAR = 397,
    NEAR = TWISTER_WORDS - FAR
};

void twister_seed(struct twister *twister, uint32_t seed) {
    for (uint32_t i = 0; i < TWISTER_WORDS; i++) {
        twister->words[i] = seed;
        seed = 1812433253U * (seed ^ (seed >> 30)) + i + 1;
    }
    twister->used = TWISTER_WORDS;
    twister->refilled = false;
}

static inline uint32_t twist(uint32_t word, uint32_t next, uint32_t far) {
    uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
    return far ^ (joined >> 1) ^ (-(next & 1) & 0x9908b0dfU);
}

static inline uint32_t temper(uint32_t word) {
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680U;
    word ^= (word << 15) & 0xefc60000U;
    return word ^ (word >> 18);
}

/* A word depends on none of the 226 new words before it, so both loops vectorise. */
static inline void refill(uint32_t *words) {
    for (int i = 0; i < NEAR; i++)
        words[i] = twist(words[i], words[i + 1], words[i + FAR]);
    for (int i = NEAR; i < TWISTER_WORDS - 1; i++)
        words[i] = twist(words[i], words[i + 1], words[i - NEAR]);
    words[TWISTER_WORDS - 1] = twist(words[TWISTER_WORDS - 1], words[0], words[FAR - 1]);
}

static inline void temper_all(const uint32_t *restrict words, uint32_t *restrict out,
                              size_t count) {
    for (size_t i = 0; i < count; i++)
        out[i] = temper(words[i]);
}

static inline void draw(struct twister *restrict twister, uint32_t *restrict out, size_t count) {
    while (count > 0) {
        if (twister->used == TWISTER_WORDS) {
            refill(twister->words);
            twister->used = 0;
            twister->refilled = true;
        }
        size_t left = TWISTER_WORDS - twister->used;
        size_t taken = count < left ? count : left;
        temper_all(twister->words + twister->used, out, taken);
        twister->used += taken;
        out += taken;
        count -= taken;
    }
}

VECTORIZE(twister_draw, draw,
          (struct twister *restrict twister, uint32_t *restrict out, size_t count), twister, out,
          count)
