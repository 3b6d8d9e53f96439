#include <seedd/sampler.h>

#include <stdlib.h>

#include <seedd/draw.h>

#include "client/sampler/schedule.h"
#include "proto/error.h"

struct seedd_sampler {
    struct schedule schedule;
    seedd_generator *generator; /* its own, and never advanced: an epoch's offset is its number */
};

#define NEED(pointer) TRY((pointer) ? SEEDD_OK : FAIL(SEEDD_ERROR_ARGUMENT, "%s is NULL", #pointer))

seedd_status seedd_sampler_create(uint64_t seed, const seedd_sampler_options *options,
                                  seedd_sampler **sampler) {
    NEED(sampler);
    *sampler = nullptr;
    seedd_sampler made;
    TRY(schedule_init(&made.schedule, options));
    const char *stream = made.schedule.options.stream;
    TRY(seedd_generator_create(seed, stream ? stream : "sampler", &made.generator));
    *sampler = malloc(sizeof made);
    if (!*sampler) {
        seedd_generator_close(made.generator);
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a sampler");
    }
    **sampler = made;
    return SEEDD_OK;
}

void seedd_sampler_close(seedd_sampler *sampler) {
    if (sampler)
        seedd_generator_close(sampler->generator);
    free(sampler);
}

int64_t seedd_sampler_micro_batches(const seedd_sampler *sampler) {
    return sampler->schedule.micro_batches;
}

int64_t seedd_sampler_capacity(const seedd_sampler *sampler) {
    return sampler->schedule.capacity;
}

seedd_status seedd_sampler_steps_left(const seedd_sampler *sampler, uint64_t cursor,
                                      int64_t *steps) {
    NEED(sampler);
    NEED(steps);
    return schedule_steps_left(&sampler->schedule, cursor, steps);
}

seedd_status seedd_sampler_skip(const seedd_sampler *sampler, uint64_t cursor, uint64_t steps,
                                uint64_t *later) {
    NEED(sampler);
    NEED(later);
    return schedule_skip(&sampler->schedule, cursor, steps, later);
}

/* `count` entries of an epoch's order from the place of `row` on, round and round. */
static seedd_status read_order(const seedd_sampler *sampler, uint64_t epoch, uint64_t row,
                               int64_t count, int64_t *indices) {
    int64_t samples = sampler->schedule.options.samples;
    seedd_draw_options at_epoch = {.size = sizeof at_epoch, .offset = &epoch};
    for (int64_t first = (int64_t)(row % (uint64_t)samples); count > 0; first = 0) {
        int64_t run = count < samples - first ? count : samples - first;
        if (sampler->schedule.options.in_order) {
            for (int64_t i = 0; i < run; i++)
                indices[i] = first + i;
        } else {
            seedd_tensor out = {.data = indices, .dtype = SEEDD_I64, .ndim = 1, .shape = {run}};
            TRY(seedd_generator_permutation(sampler->generator, &out, samples, first, &at_epoch));
        }
        indices += run;
        count -= run;
    }
    return SEEDD_OK;
}

seedd_status seedd_sampler_read(const seedd_sampler *sampler, uint64_t cursor, int64_t micro,
                                seedd_micro_batch *batch, int64_t *indices, uint64_t *rows) {
    NEED(sampler);
    NEED(batch);
    uint64_t first_filler = 0;
    TRY(schedule_cut(&sampler->schedule, cursor, micro, batch, &first_filler));
    for (int64_t i = 0; rows && i < batch->count; i++)
        rows[i] =
            i < batch->real ? batch->first_row + i : SEEDD_FIRST_FILLER_ROW + first_filler + i;
    if (!indices)
        return SEEDD_OK;
    TRY(read_order(sampler, batch->epoch, batch->first_row, batch->real, indices));
    return read_order(sampler, batch->epoch, first_filler + batch->real, batch->count - batch->real,
                      indices + batch->real);
}
