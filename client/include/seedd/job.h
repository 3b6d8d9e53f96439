/* A job handle is one rank of a job. Threads can be ranks. */
#ifndef SEEDD_JOB_H
#define SEEDD_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/collectives.h>
#include <seedd/generator.h>
#include <seedd/status.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seedd_job seedd_job;

/* The last axis of a mesh runs fastest. */
typedef struct seedd_axis {
    const char *name;
    int32_t size;
} seedd_axis;

typedef struct seedd_job_options {
    size_t size;            /* sizeof(seedd_job_options) */
    const char *name;       /* NULL: SEEDD_JOB, else the launcher's */
    const uint64_t *seed;   /* NULL: the daemon draws one and records it */
    const seedd_axis *mesh; /* NULL: one axis, "dp" */
    size_t axis_count;
    int32_t rank;       /* read only when world_size is set */
    int32_t world_size; /* 0: both come from torchrun, Slurm or Open MPI, else rank 0 of 1 */
    double timeout;     /* seconds, for the join and as the default for later waits; 0: 300 */
    const char *socket; /* NULL: SEEDD_SOCKET, else the system service, else a private daemon */
    bool replace;       /* take the place of a dead rank in a live run */

    /* Asked several times a second during waits; true ends one with SEEDD_ERROR_INTERRUPTED. */
    bool (*interrupted)(void *context);
    void *interrupted_context;

    /* Lets the job span nodes; it is copied. Every rank lends or none does. It also gives rank and
     * world size, in place of the launcher. */
    const seedd_collectives *collectives;
    /* Why this rank cannot join. It fails with these words, as do all ranks that lend. */
    const char *refusal;
} seedd_job_options;

/* Collective: returns once every rank has joined, or fails on every rank that did. The job becomes
 * the calling thread's rank. */
seedd_status seedd_job_join(const seedd_job_options *options, seedd_job **job);

/* Generators opened from the job stay usable until they are closed. */
void seedd_job_close(seedd_job *job);

const char *seedd_job_name(const seedd_job *job);
uint64_t seedd_job_seed(const seedd_job *job);
int32_t seedd_job_rank(const seedd_job *job);
int32_t seedd_job_world_size(const seedd_job *job);

/* The mesh, owned by the job. */
const seedd_axis *seedd_job_mesh(const seedd_job *job, size_t *axis_count);
seedd_status seedd_job_coordinate(const seedd_job *job, const char *axis, int32_t *coordinate);

/* Opens a named stream, without waiting for the daemon. Ranks that differ on an axis in `varies`
 * get different keys. Handles on one stream share one offset. The caller closes the generator. */
seedd_status seedd_job_stream(seedd_job *job, const char *name, const char *const *varies,
                              size_t varies_count, seedd_generator **generator);

/* The rank's default generator, which varies over every axis. The job owns it. */
seedd_generator *seedd_job_generator(seedd_job *job);

/* Collective. The seed, each stream's offsets and the lease marks, the same bytes on every rank. It
 * fails if ranks that share a key stand at different offsets. The caller frees `*state` with free.
 */
seedd_status seedd_job_save_state(seedd_job *job, void **state, size_t *size);

/* Collective. Resumes at any world size or mesh; open streams follow. It replaces a drawn seed, and
 * refuses a given one that differs. Coordinates that are new start past every used offset. */
seedd_status seedd_job_load_state(seedd_job *job, const void *state, size_t size);

/* Only the seed's part of loading, for this rank alone: streams get new keys and keep their
 * offsets. Every rank must adopt the same seed. */
seedd_status seedd_job_adopt_seed(seedd_job *job, uint64_t seed);

/* Makes `job` the rank whose default generator this thread uses. A process with one job needs no
 * binding. NULL unbinds. */
void seedd_job_bind_thread(seedd_job *job);

#ifdef __cplusplus
}
#endif

#endif
