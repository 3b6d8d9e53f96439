/* The inner loops other than transforms, for one instruction set. */
#include "kernels/cpu/backend.h"

#include "kernels/philox.h"
#include "kernels/transforms/permutation.h"
#include "kernels/transforms/ties.h"

enum {
    /* Independent chains that hide the multiplier's latency. */
    GROUPS = COUNTER_LANE_COUNT == 1 ? 2 : 4,
    STRIDE = GROUPS * COUNTER_LANE_COUNT,
    /* Counters are written this many at a time. */
    FILL = 8
};

static const uint32_t ascending[FILL] = {0, 1, 2, 3, 4, 5, 6, 7};

struct round_keys {
    counter_lanes keys[PHILOX_ROUNDS][2];
};

LANES_INLINE void finish_groups(const struct round_keys *schedule, counter_lanes x[GROUPS][4],
                                uint32_t *blocks) {
    UNROLLED
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLLED
        for (size_t group = 0; group < GROUPS; group++)
            philox_round(x[group], schedule->keys[round][0], schedule->keys[round][1]);
    }
    UNROLLED
    for (size_t group = 0; group < GROUPS; group++)
        counter_store(blocks + group * 4 * COUNTER_LANE_COUNT, x[group]);
}

/* Three words of the counter are constant, so the compiler lifts much of two rounds out. */
LANES_INLINE void one_run(const struct round_keys *schedule, struct block_run run,
                          uint32_t *blocks) {
    counter_lanes next = counter_load(ascending, 0) + counter_splat((uint32_t)run.first);
    for (size_t done = 0; done < run.count; done += STRIDE) {
        counter_lanes x[GROUPS][4];
        UNROLLED
        for (size_t group = 0; group < GROUPS; group++) {
            x[group][0] = next;
            x[group][1] = counter_splat((uint32_t)(run.first >> 32));
            x[group][2] = counter_splat((uint32_t)run.row);
            x[group][3] = counter_splat((uint32_t)(run.row >> 32));
            next += counter_splat(COUNTER_LANE_COUNT);
        }
        finish_groups(schedule, x, blocks + 4 * done);
    }
}

typedef uint32_t counter_fill __attribute__((vector_size(4 * FILL), aligned(4), may_alias));

LANES_INLINE void many_runs(const struct round_keys *schedule, const struct block_run *runs,
                            size_t run_count, uint64_t row_shift, uint32_t *blocks) {
    _Alignas(CACHE_LINE) uint32_t counters[4][BATCH_BLOCKS + SPARE_BLOCKS];
    const counter_fill zero = {0};
    size_t total = 0;
    for (const struct block_run *run = runs; run < runs + run_count; total += run++->count) {
        uint64_t row = run->row + row_shift;
        for (size_t i = 0; i < run->count; i += FILL) {
            *(counter_fill *)&counters[0][total + i] =
                *(const counter_fill *)ascending + (uint32_t)(run->first + i);
            *(counter_fill *)&counters[1][total + i] = zero + (uint32_t)(run->first >> 32);
            *(counter_fill *)&counters[2][total + i] = zero + (uint32_t)row;
            *(counter_fill *)&counters[3][total + i] = zero + (uint32_t)(row >> 32);
        }
    }
    for (int position = 0; position < 4; position++)
        memset(&counters[position][total], 0, STRIDE * sizeof(uint32_t));
    for (size_t done = 0; done < total; done += STRIDE) {
        counter_lanes x[GROUPS][4];
        UNROLLED
        for (size_t i = 0; i < (size_t)4 * GROUPS; i++)
            x[i / 4][i % 4] =
                counter_load(&counters[i % 4][done + i / 4 * COUNTER_LANE_COUNT], (int)(i % 4));
        finish_groups(schedule, x, blocks + 4 * done);
    }
}

static void philox(struct draw_key key, const struct block_run *runs, size_t run_count,
                   uint32_t *blocks) {
    struct round_keys schedule;
    UNROLLED
    for (uint32_t i = 0; i < 2 * PHILOX_ROUNDS; i++)
        schedule.keys[i / 2][i % 2] =
            counter_splat(philox_round_key(key.philox, i / 2, i % 2 != 0));
    if (run_count == 1)
        one_run(&schedule, (struct block_run){runs->first, runs->row + key.row_shift, runs->count},
                blocks);
    else
        many_runs(&schedule, runs, run_count, key.row_shift, blocks);
}

/* Looks at a chunk at a time, in a loop with no exit, which vectorises. */
LANES_INLINE size_t find_tie_in_chunks(const struct parameters *p, const void *random, size_t from,
                                       size_t count, size_t word_bytes, size_t chunk) {
    for (size_t start = from - from % chunk; start < count; start += chunk) {
        size_t end = start + chunk < count ? start + chunk : count;
        uint16_t in_shorts = 0;
        uint32_t in_words = 0;
        for (size_t i = start; i < end; i++) {
            bool tied = is_tie(p, (uint32_t)load_integer(random, i, word_bytes), word_bytes);
            in_shorts |= word_bytes == 2 && tied ? UINT16_MAX : 0;
            in_words |= word_bytes == 4 && tied ? UINT32_MAX : 0;
        }
        for (size_t i = start > from ? start : from; (in_shorts || in_words) && i < end; i++) {
            if (is_tie(p, (uint32_t)load_integer(random, i, word_bytes), word_bytes))
                return i;
        }
    }
    return count;
}

static size_t find_tie(const struct recipe *recipe, const void *random, size_t from, size_t count) {
    if (tie_word_bytes(recipe->transform) == 2)
        return find_tie_in_chunks(&recipe->parameters, random, from, count, 2, 512);
    return find_tie_in_chunks(&recipe->parameters, random, from, count, 4, 64);
}

/* The entries that are not yet below n. */
struct walkers {
    _Alignas(CACHE_LINE) uint32_t left[2 * BATCH_BLOCKS];
    _Alignas(CACHE_LINE) uint32_t right[2 * BATCH_BLOCKS];
    uint16_t slot[2 * BATCH_BLOCKS];
};

/* Rounds are the outer loop, so that neighbouring vectors hide each other's latency. */
static void apply_rounds(const struct permutation_shape *given, const uint32_t given_key[4],
                         struct walkers *walkers, size_t count) {
    const struct permutation_shape shape = *given;
    const uint32_t key[4] = {given_key[0], given_key[1], given_key[2], given_key[3]};
    for (uint32_t round = 0; round < shape.rounds; round++) {
        for (size_t i = 0; i < count; i += LANE_COUNT) {
            words left = load_words(walkers->left, i);
            words right = load_words(walkers->right, i);
            permutation_round(&shape, key, round, &left, &right);
            store_words(walkers->left, i, left);
            store_words(walkers->right, i, right);
        }
    }
}

static void permute(const struct permutation_shape *given, const uint32_t key[4], uint64_t first,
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

static void stream(char *to, const char *from, size_t bytes) {
    size_t done = 0;
#ifdef LANES_STREAM
    done = -(uintptr_t)to % CACHE_LINE < bytes ? -(uintptr_t)to % CACHE_LINE : bytes;
    memcpy(to, from, done);
    for (size_t end = bytes - (bytes - done) % CACHE_LINE; done < end; done += sizeof(words))
        stream_words(to + done, load_words(from + done, 0));
#endif
    memcpy(to + done, from + done, bytes - done);
}

extern const transform_table FOR_ISA(singles), FOR_ISA(doubles);

const struct backend FOR_ISA(backend) = {
    philox, find_tie, permute, stream, &FOR_ISA(singles), &FOR_ISA(doubles),
};
