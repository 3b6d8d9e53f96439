/* Deals out a data set: one global order an epoch, cut into global batches that are the same at any
 * world size.
 *
 * A cursor is a position in the run's global order, epoch * samples + position in the epoch. It is
 * the same on every rank, and all that a run needs to resume, with any world size and batch sizes.
 * The sampler holds no cursor and never changes, so threads and forked readers may share one, and
 * reading ahead consumes nothing. */
#ifndef SEEDD_SAMPLER_H
#define SEEDD_SAMPLER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seedd_sampler seedd_sampler;

/* Real samples have rows below this, and fillers from it on. */
#define SEEDD_FIRST_FILLER_ROW (UINT64_C(1) << 62)

/* What to do when the global batch does not divide the epoch. In every mode each rank gets the same
 * number of micro-batches, and none is empty: one without a real sample has a filler. */
typedef enum seedd_last_batch {
    SEEDD_LAST_BATCH_UNEVEN = 0, /* it is smaller */
    SEEDD_LAST_BATCH_DROP = 1,   /* its samples are left out of this epoch */
    SEEDD_LAST_BATCH_PAD = 2     /* fillers give every micro-batch of the run one size */
} seedd_last_batch;

typedef struct seedd_sampler_options {
    size_t size;          /* sizeof(seedd_sampler_options) */
    int64_t samples;      /* in the data set; required */
    int64_t global_batch; /* samples in one step, over all ranks; required */
    int64_t micro_batch;  /* the most that a rank takes at once; 0: its whole share */
    int32_t rank;         /* among the ranks that split samples */
    int32_t world_size;   /* how many do; 0: 1 */
    seedd_last_batch last_batch;
    bool in_order;      /* do not shuffle */
    const char *stream; /* names the order, to tell data sets apart; NULL: "sampler" */
} seedd_sampler_options;

/* One rank's part of one step. */
typedef struct seedd_micro_batch {
    int64_t count; /* of entries, at least 1 */
    int64_t real;  /* the first `real` entries count; the rest are fillers */

    /* Scale the mean loss of the real entries by `loss_weight`, or their sum by `sample_weight`.
     * Added over micro-batches and averaged over ranks, that is the mean of the global batch. */
    double loss_weight;
    double sample_weight;

    uint64_t epoch;
    uint64_t first_row;   /* the real entries have consecutive rows */
    int64_t global_count; /* real samples in this step, over all ranks */
    uint64_t next_cursor; /* the one to save once the whole step is consumed */
} seedd_micro_batch;

/* Every rank passes the same seed, such as seedd_job_seed. It needs no job or daemon. */
seedd_status seedd_sampler_create(uint64_t seed, const seedd_sampler_options *options,
                                  seedd_sampler **sampler);
void seedd_sampler_close(seedd_sampler *sampler);

/* How many micro-batches each rank has in each step, and the most entries that one has. */
int64_t seedd_sampler_micro_batches(const seedd_sampler *sampler);
int64_t seedd_sampler_capacity(const seedd_sampler *sampler);

/* How many steps are left, the one at `cursor` included, in that step's epoch. At least 1. */
seedd_status seedd_sampler_steps_left(const seedd_sampler *sampler, uint64_t cursor,
                                      int64_t *steps);

/* The cursor `steps` steps on, across epochs, in constant time. */
seedd_status seedd_sampler_skip(const seedd_sampler *sampler, uint64_t cursor, uint64_t steps,
                                uint64_t *later);

/* Micro-batch `micro` of the step at `cursor`. `indices` receives each entry's index in the data
 * set, and `rows` its id for seedd_rows. Each has room for seedd_sampler_capacity, or is NULL. */
seedd_status seedd_sampler_read(const seedd_sampler *sampler, uint64_t cursor, int64_t micro,
                                seedd_micro_batch *batch, int64_t *indices, uint64_t *rows);

#ifdef __cplusplus
}
#endif

#endif
