/* Runs a function as each rank of a job. Inside it, check with require.h. */
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include <seedd/job.h>

#include "tests/support/require.h"

typedef void rank_body(int rank, void *context);

/* Both return once every rank has returned. */
void ranks_run_threads(int count, rank_body *body, void *context);
void ranks_run_processes(int count, rank_body *body, void *context);

/* One rank in a forked process, which dies with this one. */
pid_t rank_start(int rank, rank_body *body, void *context);
void rank_finish(pid_t process);
void rank_kill(pid_t process);

/* Zeroed memory that forked ranks share with the test. */
void *ranks_share(size_t bytes);

/* Returns once the counter has reached `value`. */
void ranks_await(atomic_int *counter, int value);

/* Options for job "test", with a timeout that a loaded machine meets. */
seedd_job_options rank_options(int rank, int world_size);
seedd_job *rank_join(int rank, int world_size);
