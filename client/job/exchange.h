/* How the ranks of a group talk to each other. Collective calls are written once, on this. */
#pragma once

#include <seedd/job.h>

/* The ranks that differ from this one only on some axes. */
struct group {
    uint32_t axes; /* bit i is set for axis i of the mesh */
    int32_t size;
    int32_t position; /* of this rank */
    int32_t *ranks;   /* ascending */
    bool one_node;
};

seedd_status group_create(const seedd_job *job, const char *const *axes, size_t axis_count,
                          struct group *group);
void group_release(struct group *group);

/* Seconds on the monotonic clock at which a wait of `timeout` ends; 0 takes the job's timeout. */
double exchange_deadline(const seedd_job *job, double timeout);

struct exchange_part {
    const void *data;
    size_t size;
};

struct exchange_result {
    struct exchange_part *parts; /* by position in the group; NULL after a failure */
    int descriptor;              /* the caller's own copy of the one passed, or -1 */
    void *storage;
};

/* An all-gather. Every rank gives the same `purpose`, such as "broadcast", which messages and
 * seedctl show. At most one rank passes a `descriptor`; the others pass -1. A rank that is dead,
 * late or in another call fails all the others with a message that names it. */
seedd_status exchange_gather(seedd_job *job, const struct group *group, const char *purpose,
                             struct exchange_part mine, int descriptor, double deadline,
                             struct exchange_result *result);
void exchange_release(struct exchange_result *result);

/* For waits elsewhere to call a few times a second. It does not block, and fails if a rank of the
 * group has died or the caller asks to be interrupted. */
seedd_status exchange_check_peers(seedd_job *job, const struct group *group);

/* One pointer that broadcast keeps with the job; `release` runs when the job closes. */
struct job_attachment {
    void *data;
    void (*release)(void *data);
};
struct job_attachment *job_broadcast_attachment(seedd_job *job);

/* NULL unless the caller has lent collectives. */
struct lent *job_lent(const seedd_job *job);
