/* A run in memory: one launch of a job, from its first rank's arrival until its last has gone. */
#pragma once

#include "daemon/jobs/peer.h"

struct rank {
    struct run *run;
    int32_t number;
    Wire__RankState state;
    pid_t pid;
    uint64_t ticket;   /* of its join */
    bool replaced;     /* its process is not the one that began the run */
    struct peer *peer; /* NULL unless it is joining or running */
    int page;          /* -1 until it is attached */
    Wire__Plan *plan;  /* what it asked for, while it is joining */
    struct meeting *waiting_in;
    struct meeting *meetings; /* of the groups whose first rank on this node it is */
};

struct run {
    LIST_ENTRY(run) of_user;
    struct user *user;
    uint64_t key;        /* random, so that it names the run to any later daemon */
    Wire__Run *record;   /* its `present` is kept up to date */
    struct span *span;   /* its presence in the cluster, if there is one */
    struct rank **ranks; /* ascending */
    size_t rank_count, rank_capacity;
    bool deadline_passed;                   /* of a rank that is joining */
    int32_t fewest_expected, most_expected; /* the local sizes that joining ranks asked for */
};

/* Copies the record. */
seedd_status run_create(struct user *user, const Wire__Run *record, struct run **run);
void run_destroy(struct run *run);

/* The index of the first rank that is not below `number`. */
size_t run_lower_bound(const struct run *run, int32_t number);
struct rank *run_find_rank(const struct run *run, int32_t number);
seedd_status run_add_rank(struct run *run, int32_t number, struct rank **rank);
void run_remove_rank(struct rank *rank);

void rank_connect(struct rank *rank, struct peer *peer, Wire__RankState state);

/* Gives the place of a rank that had gone to a peer, in a running run. */
void rank_reconnect(struct rank *rank, struct peer *peer);

/* Takes over `*page`. */
seedd_status rank_attach(struct rank *rank, int *page);

/* For a running rank: records how it ended, and ends the run if it was the last. */
void rank_disconnect(struct rank *rank, Wire__RankState state);

/* The result borrows from the rank, and from activity_read. */
Wire__Rank rank_describe(const struct rank *rank);

/* The same, listing at most `streams` of its streams. */
Wire__Rank rank_describe_up_to(const struct rank *rank, uint32_t streams);
