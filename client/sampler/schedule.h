/* Cuts the run's global order into steps, shares and micro-batches. It knows no permutation. */
#pragma once

#include <seedd/sampler.h>

struct schedule {
    seedd_sampler_options options; /* checked, and with a world size */
    int64_t micro_batches;         /* of each rank in each step */
    int64_t capacity;              /* of a micro-batch */
};

seedd_status schedule_init(struct schedule *schedule, const seedd_sampler_options *options);
seedd_status schedule_steps_left(const struct schedule *schedule, uint64_t cursor, int64_t *steps);
seedd_status schedule_skip(const struct schedule *schedule, uint64_t cursor, uint64_t steps,
                           uint64_t *later);

/* `first_filler` numbers the fillers, so that no two in one step share a number. */
seedd_status schedule_cut(const struct schedule *schedule, uint64_t cursor, int64_t micro,
                          seedd_micro_batch *batch, uint64_t *first_filler);
