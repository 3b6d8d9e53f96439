/* One training run at one world size, and what its ranks record for the comparison. */
#pragma once

#include <seedd.h>

#include "dataset.h"

#define GLOBAL_BATCH 128
#define MAX_RANKS 4

struct hash {
    uint64_t words[2];
};

struct settings {
    struct dataset train, test;
    uint64_t seed;
    int64_t steps;
    const char *seedctl;
    /* Two common mistakes, to see the comparison fail. */
    bool masks_by_rank, no_broadcast;
};

/* What happened at one position of the global order. */
struct sample {
    int64_t index; /* in the data set */
    struct hash mask;
};

/* In memory that the ranks share with their parent. */
struct run {
    int ranks;
    bool cpu_only;
    char job[32];
    struct allreduce *allreduce;

    seedd_device_type device;
    uint64_t bytes_sent;
    struct hash first_weights[MAX_RANKS];
    bool replicas_agree; /* after the last step */
    double accuracy;
    float *losses; /* one for each step */
    int64_t sample_count;
    struct sample *samples; /* by row */
};

/* The whole life of one rank, in a process of its own. */
void rank_train(const struct settings *settings, struct run *run, int rank);

/* Prints the runs side by side. False if their random bits differ. */
bool report_runs(const struct settings *settings, const struct run *runs, int count);
