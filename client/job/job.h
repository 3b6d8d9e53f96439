/* One rank of a job, as the files of this folder see it. */
#pragma once

#include <seedd/job.h>
#include <seedd/lease.h>

#include "client/job/exchange.h"
#include "client/job/session.h"
#include "proto/plan.h"

struct seedd_job {
    Wire__Plan *plan; /* with the agreed seed */
    int32_t rank;
    seedd_axis mesh[LIMIT_MESH_AXES];
    int32_t coordinates[LIMIT_MESH_AXES];
    double timeout;
    struct wait interrupt; /* its deadline is unused */
    struct session session;
    struct lent *lent;
    struct stream_table *streams;
    seedd_leases *leases;
    struct job_attachment broadcast;
};

struct wait job_wait(const seedd_job *job, double deadline);
seedd_status job_find_axis(const seedd_job *job, const char *name, size_t *axis);
