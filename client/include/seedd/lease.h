/* Leases: disjoint ranges of offsets for workers that come and go. For one job name, seed and lease
 * name, a range is never handed out twice, whatever crashes. Which range a worker gets depends on
 * the order of arrival, and there are gaps between them. */
#ifndef SEEDD_LEASE_H
#define SEEDD_LEASE_H

#include <seedd/job.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A job's leases, for a process without a rank. Threads and forked children may share one. */
typedef struct seedd_leases seedd_leases;

/* The fields mean what those of seedd_job_options do. */
typedef struct seedd_leases_options {
    size_t size; /* sizeof(seedd_leases_options) */
    double timeout;
    const char *socket;
    bool (*interrupted)(void *context);
    void *interrupted_context;
} seedd_leases_options;

/* Does not yet ask the daemon. */
seedd_status seedd_leases_open(const char *job, const seedd_leases_options *options,
                               seedd_leases **leases);

/* Generators stay usable until they are closed. */
void seedd_leases_close(seedd_leases *leases);

/* A generator for `count` draws, with the seed of the job's latest run. The caller closes it. */
seedd_status seedd_leases_take(seedd_leases *leases, const char *name, uint64_t count,
                               seedd_generator **generator);

/* The same with this job's seed. The job's name must come from its options or SEEDD_JOB. It is not
 * collective, and works in any thread and after fork. */
seedd_status seedd_job_lease(seedd_job *job, const char *name, uint64_t count,
                             seedd_generator **generator);

#ifdef __cplusplus
}
#endif

#endif
