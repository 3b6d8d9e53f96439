/* What torchrun, Open MPI and Slurm say about this process, in that order of precedence. */
#pragma once

#include <stdint.h>

#include <seedd/status.h>

#include "proto/text.h"

struct launch {
    int32_t rank;
    int32_t world_size;
    int32_t local_size;
    struct text shared_token; /* without what differs between the nodes of a launch */
    struct text token;        /* the same for the ranks of one launch on one node */
};

/* A `world_size` of 0 takes it, and the rank, from the launcher. */
seedd_status launcher_read(int32_t rank, int32_t world_size, struct launch *launch);

/* SEEDD_JOB, else the launcher's name for the job, else the program's. */
const char *launcher_job_name(void);
