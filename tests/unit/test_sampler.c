#include <math.h>
#include <sys/resource.h>

#include <seedd.h>

#include "tests/support/streams.h"

TestSuite(sampler, .timeout = 60);

enum {
    ROOM = 512
};

/* The real entries that all ranks read, by step, rank and micro-batch. */
struct run {
    int64_t indices[ROOM];
    uint64_t rows[ROOM];
    int64_t count;
    uint64_t cursor;
};

static seedd_status try_create(uint64_t seed, seedd_sampler_options options,
                               seedd_sampler **sampler) {
    options.size = sizeof options;
    return seedd_sampler_create(seed, &options, sampler);
}

static seedd_sampler *create(uint64_t seed, seedd_sampler_options options) {
    seedd_sampler *sampler = nullptr;
    assert_ok(try_create(seed, options, &sampler));
    return sampler;
}

static bool are_distinct(const uint64_t *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        for (int64_t j = 0; j < i; j++) {
            if (values[i] == values[j])
                return false;
        }
    }
    return true;
}

/* What the ranks' micro-batches of one step add up to. A sample's loss is its index. */
struct step {
    uint64_t rows[ROOM];
    int64_t entries;
    double by_mean, by_sum;
    seedd_micro_batch batch;
};

static void read_micro_batch(const seedd_sampler *sampler, const seedd_sampler_options *options,
                             int64_t micro, struct step *step, struct run *run) {
    seedd_micro_batch *batch = &step->batch;
    int64_t indices[ROOM];
    uint64_t *rows = step->rows + step->entries;
    assert_ok(seedd_sampler_read(sampler, run->cursor, micro, batch, indices, rows));
    int64_t capacity = seedd_sampler_capacity(sampler);
    int64_t unpadded = batch->real ? batch->real : 1;
    cr_assert_eq(batch->count, options->last_batch == SEEDD_LAST_BATCH_PAD ? capacity : unpadded);
    cr_assert(batch->count <= capacity &&
              (!options->micro_batch || capacity <= options->micro_batch));
    double loss = 0;
    for (int64_t i = 0; i < batch->count; i++) {
        cr_assert(indices[i] >= 0 && indices[i] < options->samples);
        cr_assert_eq(rows[i] < SEEDD_FIRST_FILLER_ROW, i < batch->real);
        if (i < batch->real) {
            cr_assert_eq(rows[i] / options->samples, batch->epoch);
            run->rows[run->count] = rows[i];
            run->indices[run->count++] = indices[i];
            loss += (double)indices[i];
        }
    }
    step->entries += batch->count;
    step->by_mean += loss / (double)unpadded * batch->loss_weight / options->world_size;
    step->by_sum += loss * batch->sample_weight / options->world_size;
}

/* Reads one step on every rank, and checks what holds for any step. */
static void read_step(uint64_t seed, seedd_sampler_options options, struct run *run) {
    struct step step = {};
    int64_t first = run->count;
    int64_t micro_batches = 0;
    for (options.rank = 0; options.rank < options.world_size; options.rank++) {
        seedd_sampler *sampler = create(seed, options);
        cr_assert(options.rank == 0 || seedd_sampler_micro_batches(sampler) == micro_batches);
        micro_batches = seedd_sampler_micro_batches(sampler);
        for (int64_t micro = 0; micro < micro_batches; micro++)
            read_micro_batch(sampler, &options, micro, &step, run);
        seedd_sampler_close(sampler);
    }
    cr_assert(are_distinct(step.rows, step.entries));
    cr_assert_eq(run->count - first, step.batch.global_count);
    double mean = 0;
    for (int64_t i = first; i < run->count; i++)
        mean += (double)run->indices[i] / (double)step.batch.global_count;
    cr_assert(fabs(step.by_mean - mean) < 1e-9 && fabs(step.by_sum - mean) < 1e-9);
    run->cursor = step.batch.next_cursor;
}

static void read_until(uint64_t seed, seedd_sampler_options options, uint64_t end,
                       struct run *run) {
    while (run->cursor < end)
        read_step(seed, options, run);
}

static void find_order(uint64_t seed, int64_t samples, uint64_t epoch, int64_t *order) {
    seedd_generator *generator = nullptr;
    assert_ok(seedd_generator_create(seed, "sampler", &generator));
    assert_ok(seedd_generator_set_offset(generator, epoch));
    seedd_tensor out = {.data = order, .dtype = SEEDD_I64, .ndim = 1, .shape = {samples}};
    assert_ok(seedd_generator_randperm(generator, &out, nullptr));
    seedd_generator_close(generator);
}

static int64_t pick(unsigned *state, int64_t least, int64_t most) {
    return least + rand_r(state) % (most - least + 1);
}

Test(sampler, any_layout_deals_out_each_epochs_permutation) {
    unsigned state = 1;
    for (int trial = 0; trial < 150; trial++) {
        seedd_sampler_options options = {.samples = pick(&state, 1, 60)};
        options.last_batch = trial % 3;
        bool drop = options.last_batch == SEEDD_LAST_BATCH_DROP;
        options.global_batch = pick(&state, 1, drop ? options.samples : 40);
        options.micro_batch = pick(&state, 0, 5);
        options.world_size = (int32_t)pick(&state, 1, 7);
        struct run run = {};
        read_until(trial, options, 2 * options.samples, &run);
        int64_t kept = options.samples - (drop ? options.samples % options.global_batch : 0);
        cr_assert_eq(run.count, 2 * kept);
        for (int64_t epoch = 0; epoch < 2; epoch++) {
            int64_t order[ROOM];
            find_order(trial, options.samples, epoch, order);
            cr_assert_arr_eq(run.indices + epoch * kept, order, kept * sizeof *order);
            for (int64_t i = 0; i < kept; i++)
                cr_assert_eq(run.rows[epoch * kept + i], (uint64_t)(epoch * options.samples + i));
        }
    }
}

Test(sampler, a_run_stopped_mid_epoch_resumes_with_exactly_the_rest) {
    int64_t order[103];
    find_order(5, 103, 0, order);
    seedd_sampler_options before = {.samples = 103, .global_batch = 12, .world_size = 2};
    const seedd_sampler_options after[] = {
        {.samples = 103, .global_batch = 12, .world_size = 3},
        {.samples = 103, .global_batch = 12, .world_size = 1, .micro_batch = 5},
        {.samples = 103, .global_batch = 25, .world_size = 4, .last_batch = SEEDD_LAST_BATCH_PAD},
    };
    for (size_t i = 0; i < sizeof after / sizeof *after; i++) {
        struct run run = {};
        read_until(5, before, 36, &run);
        cr_assert_eq(run.count, 36);
        read_until(5, after[i], 103, &run);
        cr_assert_eq(run.count, 103);
        cr_assert_arr_eq(run.indices, order, sizeof order);
    }
}

struct reader {
    seedd_sampler *sampler;
    int64_t order[103];
};

static bool reads_the_order_backwards(void *context) {
    const struct reader *reader = context;
    bool same = true;
    for (int64_t step = 8; step >= 0; step--) {
        uint64_t cursor = 0;
        seedd_micro_batch batch;
        int64_t indices[12];
        same =
            same && seedd_sampler_skip(reader->sampler, 0, step, &cursor) == SEEDD_OK &&
            seedd_sampler_read(reader->sampler, cursor, 0, &batch, indices, nullptr) == SEEDD_OK &&
            memcmp(indices, reader->order + 12 * step, batch.real * sizeof *indices) == 0;
    }
    return same;
}

Test(sampler, readers_in_any_order_and_in_other_processes_get_the_same_steps) {
    struct reader reader = {
        .sampler = create(5, (seedd_sampler_options){.samples = 103, .global_batch = 12})};
    find_order(5, 103, 0, reader.order);
    cr_assert(reads_the_order_backwards(&reader));
    cr_assert(holds_in_child(reads_the_order_backwards, &reader));
    seedd_sampler_close(reader.sampler);
}

Test(sampler, seeds_epochs_and_streams_all_give_different_orders) {
    seedd_sampler_options options = {.samples = 16, .global_batch = 16, .world_size = 1};
    uint64_t orders[51] = {};
    for (uint64_t i = 0; i < 51; i++) {
        options.stream = i == 50 ? "validation" : nullptr;
        struct run run = {.cursor = i % 10 * 16};
        read_step(i / 10 % 5, options, &run);
        for (int place = 0; place < 16; place++)
            orders[i] = orders[i] << 4 | run.indices[place];
    }
    cr_assert(are_distinct(orders, 51));
}

Test(sampler, ten_samples_on_three_ranks_count_once_and_leave_no_rank_waiting) {
    seedd_sampler_options options = {.samples = 10, .global_batch = 3, .world_size = 3};
    struct run run = {};
    read_until(1, options, 10, &run);
    cr_assert(run.count == 10 && are_distinct((uint64_t *)run.indices, 10));
    for (options.rank = 0; options.rank < 3; options.rank++) {
        seedd_sampler *sampler = create(1, options);
        int64_t steps = 0;
        seedd_micro_batch last;
        assert_ok(seedd_sampler_steps_left(sampler, 0, &steps));
        assert_ok(seedd_sampler_read(sampler, 9, 0, &last, nullptr, nullptr));
        cr_assert(steps == 4 && last.count == 1);
        cr_assert_eq(last.loss_weight, options.rank == 0 ? 3 : 0);
        seedd_sampler_close(sampler);
    }
}

static long peak_kilobytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

Test(sampler, the_end_of_five_billion_samples_takes_constant_memory) {
    const int64_t samples = 5000000000;
    long before = peak_kilobytes();
    seedd_sampler *sampler =
        create(3, (seedd_sampler_options){.samples = samples, .global_batch = 384});
    int64_t steps = 0;
    uint64_t cursor = 0;
    seedd_micro_batch batch;
    int64_t indices[384];
    assert_ok(seedd_sampler_steps_left(sampler, 0, &steps));
    assert_ok(seedd_sampler_skip(sampler, 0, steps - 1, &cursor));
    assert_ok(seedd_sampler_read(sampler, cursor, 0, &batch, indices, nullptr));
    cr_assert(batch.real == samples % 384 && batch.next_cursor == (uint64_t)samples);
    cr_assert(are_distinct((uint64_t *)indices, batch.real));
    int64_t largest = 0;
    for (int64_t i = 0; i < batch.real; i++)
        largest = indices[i] > largest ? indices[i] : largest;
    cr_assert(largest > UINT32_MAX && largest < samples);
    cr_assert_lt(peak_kilobytes() - before, 16 << 10);
    seedd_sampler_close(sampler);
}

Test(sampler, without_shuffling_the_order_is_the_datas_own) {
    for (int32_t ranks = 1; ranks <= 5; ranks++) {
        seedd_sampler_options options = {.samples = 23,
                                         .global_batch = 7,
                                         .micro_batch = 2,
                                         .world_size = ranks,
                                         .in_order = true};
        struct run run = {};
        read_until(ranks, options, 46, &run);
        cr_assert_eq(run.count, 46);
        for (int64_t i = 0; i < 46; i++)
            cr_assert_eq(run.indices[i], i % 23);
    }
}

static void check_skips(const seedd_sampler *sampler, uint64_t start) {
    seedd_micro_batch batch = {.next_cursor = start};
    int64_t left = 0;
    uint64_t epoch = 0;
    assert_ok(seedd_sampler_steps_left(sampler, start, &left));
    for (int64_t step = 0; step < 12; step++) {
        uint64_t cursor = 0;
        assert_ok(seedd_sampler_read(sampler, batch.next_cursor, 0, &batch, nullptr, nullptr));
        assert_ok(seedd_sampler_skip(sampler, start, step + 1, &cursor));
        cr_assert_eq(cursor, batch.next_cursor);
        epoch = step == 0 ? batch.epoch : epoch;
        cr_assert_eq(batch.epoch == epoch, step < left);
    }
}

Test(sampler, skipping_equals_stepping_from_any_cursor) {
    for (int mode = 0; mode < 3; mode++) {
        seedd_sampler *sampler = create(
            0, (seedd_sampler_options){.samples = 14, .global_batch = 4, .last_batch = mode});
        for (uint64_t start = 0; start < 30; start++)
            check_skips(sampler, start);
        seedd_sampler_close(sampler);
    }
}

Test(sampler, bad_options_are_named) {
    const struct {
        seedd_sampler_options options;
        const char *words;
    } cases[] = {
        {{.global_batch = 1}, "samples is 0"},
        {{.samples = 5, .global_batch = -1}, "global_batch is -1"},
        {{.samples = 5, .global_batch = 2, .micro_batch = -2}, "micro_batch is -2"},
        {{.samples = 5, .global_batch = 2, .rank = 2, .world_size = 2}, "rank is 2"},
        {{.samples = 5, .global_batch = 2, .world_size = -1}, "world_size is -1"},
        {{.samples = 5, .global_batch = 2, .last_batch = 3}, "last_batch is 3"},
        {{.samples = 5, .global_batch = 6, .last_batch = SEEDD_LAST_BATCH_DROP}, "drop all 5"},
    };
    seedd_sampler *sampler = nullptr;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(try_create(0, cases[i].options, &sampler), SEEDD_ERROR_ARGUMENT,
                     cases[i].words);
    cr_assert_null(sampler);
}

Test(sampler, places_outside_the_run_are_refused) {
    seedd_sampler *sampler = create(0, (seedd_sampler_options){.samples = 10, .global_batch = 4});
    seedd_micro_batch batch;
    uint64_t cursor = 0;
    assert_fails(seedd_sampler_read(sampler, 0, 1, &batch, nullptr, nullptr), SEEDD_ERROR_ARGUMENT,
                 "micro-batch number is 1");
    assert_fails(seedd_sampler_read(sampler, UINT64_MAX, 0, &batch, nullptr, nullptr),
                 SEEDD_ERROR_LIMIT, "2^62");
    assert_fails(seedd_sampler_skip(sampler, 0, UINT64_MAX, &cursor), SEEDD_ERROR_LIMIT, "2^62");
    assert_fails(seedd_sampler_skip(sampler, 0, 1, nullptr), SEEDD_ERROR_ARGUMENT, "later is NULL");
    seedd_sampler_close(sampler);
}
