/* Averages gradients between forked ranks. A real job has NCCL or MPI for this. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed memory that forked processes share, kept until exit. */
void *allocate_shared(size_t bytes);

/* Call before forking. */
struct allreduce *allreduce_create(int ranks, int64_t count);

/* Collective. Every rank adds in the same order, and so gets the same bits. */
void allreduce_average(struct allreduce *allreduce, int rank, float *values);
