/* Makes a batch's Philox blocks, for one instruction set. */
#include "kernels/cpu/backend.h"
#include "kernels/cpu/traffic.h"
#include "kernels/philox.h"

enum {
    /* Independent chains that hide the multiplier's latency: as many as the registers hold. */
    GROUPS = COUNTER_LANE_COUNT == 1 ? 2 : COUNTER_LANE_COUNT == 16 ? 6 : 4,
    /* For what is left, and for small draws. */
    FEW_GROUPS = 2,
    /* Counters are written this many at a time. */
    FILL = 8
};

/* The loops below make up to half a stride too much, or a short stride. */
static_assert(GROUPS * COUNTER_LANE_COUNT / 2 <= SPARE_BLOCKS &&
                  FEW_GROUPS * COUNTER_LANE_COUNT <= SPARE_BLOCKS && (int)FILL <= SPARE_BLOCKS,
              "a batch's buffers need more spare blocks");

static const uint32_t ascending[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

struct round_keys {
    counter_lanes keys[PHILOX_ROUNDS][2];
};

typedef uint32_t counter_table[4][BATCH_BLOCKS + SPARE_BLOCKS];

/* A batch's counters: listed in a table, or else consecutive in their lowest word. Then three words
 * are constant, and the compiler lifts much of two rounds out. */
struct counters {
    const counter_table *table;
    counter_lanes first[4];
};

LANES_INLINE void make_blocks(const struct round_keys *schedule, const struct counters *counters,
                              size_t done, size_t groups, uint32_t *blocks) {
    counter_lanes x[GROUPS][4] = {};
    UNROLLED
    for (size_t i = 0; i < 4 * groups; i++) {
        size_t block = done + i / 4 * COUNTER_LANE_COUNT;
        int position = (int)(i % 4);
        if (counters->table)
            x[i / 4][position] = counter_load(&(*counters->table)[position][block], position);
        else
            x[i / 4][position] = counters->first[position] + (position == 0 ? (uint32_t)block : 0);
    }
    UNROLLED
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLLED
        for (size_t group = 0; group < groups; group++)
            philox_round(x[group], schedule->keys[round][0], schedule->keys[round][1]);
    }
    UNROLLED
    for (size_t group = 0; group < groups; group++)
        counter_store(blocks + 4 * (done + group * COUNTER_LANE_COUNT), x[group]);
}

LANES_INLINE void make_all_blocks(struct draw_key key, const struct counters *counters,
                                  size_t count, struct traffic traffic, uint32_t *blocks) {
    const size_t stride = (size_t)GROUPS * COUNTER_LANE_COUNT;
    const size_t copied_each = traffic.copy.bytes * stride / BATCH_BLOCKS + CACHE_LINE - 1;
    align_target(&traffic.copy);
    struct round_keys schedule;
    UNROLLED
    for (uint32_t i = 0; i < 2 * PHILOX_ROUNDS; i++)
        schedule.keys[i / 2][i % 2] =
            counter_splat(philox_round_key(key.philox, i / 2, i % 2 != 0));
    size_t done = 0;
    for (; done + stride / 2 < count; done += stride) {
        prefetch(&traffic.in, stride);
        prefetch(&traffic.out, stride);
        stream_lines(&traffic.copy, copied_each);
        make_blocks(&schedule, counters, done, GROUPS, blocks);
    }
    for (; done < count; done += (size_t)FEW_GROUPS * COUNTER_LANE_COUNT)
        make_blocks(&schedule, counters, done, FEW_GROUPS, blocks);
    if (traffic.copy.bytes > 0)
        stream_all(traffic.copy);
}

typedef uint32_t counter_fill __attribute__((vector_size(4 * FILL), aligned(4), may_alias));

LANES_INLINE void list_single_blocks(const struct runs *runs, uint64_t row_shift,
                                     counter_table counters) {
    for (size_t i = 0; i < runs->count; i++) {
        uint64_t block = runs->index[i] >> runs->shift;
        uint64_t row = runs->row[i] + row_shift;
        counters[0][i] = (uint32_t)block;
        counters[1][i] = (uint32_t)(block >> 32);
        counters[2][i] = (uint32_t)row;
        counters[3][i] = (uint32_t)(row >> 32);
    }
}

/* What one run writes too much, the next one overwrites. */
LANES_INLINE void list_blocks(const struct runs *runs, uint64_t row_shift, counter_table counters) {
    const counter_fill zero = {};
    const size_t count = runs->count;
    const int shift = runs->shift;
    for (size_t i = 0, at = 0; i < count; i++) {
        size_t end = i + 1 < count ? runs->slot[i + 1] >> shift : runs->blocks;
        uint64_t first = runs->index[i] >> shift;
        uint64_t row = runs->row[i] + row_shift;
        counter_fill low = *(const counter_fill *)ascending + (uint32_t)first;
        for (; at < end; at += FILL, low += FILL) {
            counter_fill minus_carry = (counter_fill)(low < (uint32_t)first);
            *(counter_fill *)&counters[0][at] = low;
            *(counter_fill *)&counters[1][at] = (uint32_t)(first >> 32) - minus_carry;
            *(counter_fill *)&counters[2][at] = zero + (uint32_t)row;
            *(counter_fill *)&counters[3][at] = zero + (uint32_t)(row >> 32);
        }
        at = end;
    }
}

void FOR_ISA(philox)(struct draw_key key, const struct runs *runs, const struct traffic *traffic,
                     uint32_t *blocks) {
    uint64_t first = runs->index[0] >> runs->shift;
    if (runs->count == 1 && (uint32_t)first <= UINT32_MAX - BATCH_BLOCKS) {
        uint64_t row = runs->row[0] + key.row_shift;
        struct counters consecutive = {.first = {counter_load(ascending, 0) + (uint32_t)first,
                                                 counter_splat((uint32_t)(first >> 32)),
                                                 counter_splat((uint32_t)row),
                                                 counter_splat((uint32_t)(row >> 32))}};
        make_all_blocks(key, &consecutive, runs->blocks, *traffic, blocks);
        return;
    }
    alignas(CACHE_LINE) counter_table table;
    if (runs->count == runs->blocks)
        list_single_blocks(runs, key.row_shift, table);
    else
        list_blocks(runs, key.row_shift, table);
    for (int position = 0; position < 4; position++)
        memset(&table[position][runs->blocks], 0, SPARE_BLOCKS * sizeof(uint32_t));
    make_all_blocks(key, &(struct counters){.table = &table}, runs->blocks, *traffic, blocks);
}
