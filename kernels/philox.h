/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), on as many blocks as the lanes hold. */
#pragma once

#include "kernels/lanes/lanes.h"

enum {
    PHILOX_ROUNDS = 10
};

LANES_INLINE uint32_t philox_round_key(uint64_t key, uint32_t round, int half) {
    return half ? (uint32_t)(key >> 32) + round * 0xBB67AE85U : (uint32_t)key + round * 0x9E3779B9U;
}

LANES_INLINE void philox_round(counter_lanes x[4], counter_lanes key0, counter_lanes key1) {
    counter_lanes high0;
    counter_lanes low0;
    counter_lanes high2;
    counter_lanes low2;
    counter_multiply(x[0], 0xD2511F53U, &high0, &low0);
    counter_multiply(x[2], 0xCD9E8D57U, &high2, &low2);
    x[0] = high2 ^ (x[1] ^ key0);
    x[1] = low2;
    x[2] = high0 ^ (x[3] ^ key1);
    x[3] = low0;
}

#if COUNTER_LANE_COUNT == 1
/* One block, whose counter is (low, high). */
LANES_INLINE void philox_block(uint64_t key, uint64_t low, uint64_t high, uint32_t x[4]) {
    x[0] = (uint32_t)low;
    x[1] = (uint32_t)(low >> 32);
    x[2] = (uint32_t)high;
    x[3] = (uint32_t)(high >> 32);
    UNROLLED
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++)
        philox_round(x, philox_round_key(key, round, 0), philox_round_key(key, round, 1));
}
#endif
