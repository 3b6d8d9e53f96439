#include "client/sampler/schedule.h"

#include <inttypes.h>

#include "client/options.h"
#include "proto/error.h"
#include "proto/limits.h"

struct span {
    int64_t first, count;
};

static int64_t divide_up(int64_t count, int64_t size) {
    return count / size + (count % size != 0);
}

/* One of `parts` consecutive spans whose sizes differ by one at most, the larger ones first. */
static struct span split(struct span whole, int64_t parts, int64_t part) {
    int64_t size = whole.count / parts;
    int64_t larger = whole.count % parts;
    return (struct span){whole.first + part * size + (part < larger ? part : larger),
                         size + (part < larger)};
}

static seedd_status check_range(const char *name, int64_t value, int64_t least, int64_t most) {
    if (value < least || value > most)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "the sampler's %s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64,
                    name, value, least, most);
    return SEEDD_OK;
}

static seedd_status check_options(const seedd_sampler_options *options) {
    TRY(check_range("samples", options->samples, 1, LIMIT_SAMPLER_SAMPLES));
    TRY(check_range("global_batch", options->global_batch, 1, LIMIT_SAMPLER_BATCH));
    TRY(check_range("micro_batch", options->micro_batch, 0, LIMIT_SAMPLER_BATCH));
    TRY(check_range("world_size", options->world_size, 1, LIMIT_WORLD_SIZE));
    TRY(check_range("rank", options->rank, 0, options->world_size - 1));
    TRY(check_range("last_batch", options->last_batch, 0, SEEDD_LAST_BATCH_PAD));
    if (options->last_batch == SEEDD_LAST_BATCH_DROP && options->samples < options->global_batch)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "dropping the last batch would drop all %" PRId64
                    " samples, since the global batch is %" PRId64,
                    options->samples, options->global_batch);
    return SEEDD_OK;
}

seedd_status schedule_init(struct schedule *schedule, const seedd_sampler_options *options) {
    seedd_sampler_options *own = &schedule->options;
    TRY(options_read(options, own, sizeof *own));
    if (own->world_size == 0)
        own->world_size = 1;
    TRY(check_options(own));
    int64_t largest_share = divide_up(own->global_batch, own->world_size);
    schedule->micro_batches = own->micro_batch ? divide_up(largest_share, own->micro_batch) : 1;
    schedule->capacity = divide_up(largest_share, schedule->micro_batches);
    return SEEDD_OK;
}

static int64_t steps_for(const seedd_sampler_options *options, int64_t samples) {
    return options->last_batch == SEEDD_LAST_BATCH_DROP ? samples / options->global_batch
                                                        : divide_up(samples, options->global_batch);
}

/* The samples from the step at `cursor` to the end of its epoch. A cursor among samples that are
 * dropped stands for the start of the next epoch. */
static seedd_status rest_of_epoch(const seedd_sampler_options *options, uint64_t cursor,
                                  struct span *rest) {
    int64_t left = options->samples - (int64_t)(cursor % (uint64_t)options->samples);
    int64_t dropped = steps_for(options, left) == 0 ? left : 0;
    if (dropped)
        left = options->samples;
    if (cursor > SEEDD_FIRST_FILLER_ROW - dropped - left)
        return FAIL(SEEDD_ERROR_LIMIT, "the epoch at cursor %" PRIu64 " ends past 2^62 samples",
                    cursor);
    *rest = (struct span){(int64_t)cursor + dropped, left};
    return SEEDD_OK;
}

seedd_status schedule_steps_left(const struct schedule *schedule, uint64_t cursor, int64_t *steps) {
    struct span rest;
    TRY(rest_of_epoch(&schedule->options, cursor, &rest));
    *steps = steps_for(&schedule->options, rest.count);
    return SEEDD_OK;
}

seedd_status schedule_skip(const struct schedule *schedule, uint64_t cursor, uint64_t steps,
                           uint64_t *later) {
    const seedd_sampler_options *options = &schedule->options;
    struct span rest;
    TRY(rest_of_epoch(options, cursor, &rest));
    uint64_t left = steps_for(options, rest.count);
    __uint128_t position = rest.first;
    uint64_t in_epoch = steps;
    if (steps >= left) {
        uint64_t per_epoch = steps_for(options, options->samples);
        position += rest.count + (__uint128_t)((steps - left) / per_epoch) * options->samples;
        in_epoch = (steps - left) % per_epoch;
    }
    position += (__uint128_t)in_epoch * options->global_batch;
    if (position > SEEDD_FIRST_FILLER_ROW)
        return FAIL(SEEDD_ERROR_LIMIT,
                    "%" PRIu64 " steps from cursor %" PRIu64 " end past 2^62 samples", steps,
                    cursor);
    *later = (uint64_t)position;
    return SEEDD_OK;
}

seedd_status schedule_cut(const struct schedule *schedule, uint64_t cursor, int64_t micro,
                          seedd_micro_batch *batch, uint64_t *first_filler) {
    const seedd_sampler_options *options = &schedule->options;
    TRY(check_range("micro-batch number", micro, 0, schedule->micro_batches - 1));
    struct span step;
    uint64_t next_cursor = 0;
    TRY(rest_of_epoch(options, cursor, &step));
    TRY(schedule_skip(schedule, cursor, 1, &next_cursor));
    if (step.count > options->global_batch)
        step.count = options->global_batch;
    struct span share = split(step, options->world_size, options->rank);
    struct span real = split(share, schedule->micro_batches, micro);
    int64_t least = options->last_batch == SEEDD_LAST_BATCH_PAD ? schedule->capacity : 1;
    *batch = (seedd_micro_batch){
        .count = real.count > least ? real.count : least,
        .real = real.count,
        .loss_weight = (double)(real.count * options->world_size) / (double)step.count,
        .sample_weight = options->world_size / (double)step.count,
        .epoch = step.first / options->samples,
        .first_row = real.first,
        .global_count = step.count,
        .next_cursor = next_cursor,
    };
    *first_filler =
        step.first + (options->rank * schedule->micro_batches + micro) * schedule->capacity;
    return SEEDD_OK;
}
