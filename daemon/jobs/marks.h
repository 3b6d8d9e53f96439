/* Where lease marks are kept. A mark belongs to a user, job name, seed and lease name. It is above
 * every offset that was reserved for them, starts at 0, only rises, and never expires. */
#pragma once

#include <sys/types.h>

#include <seedd/status.h>

#include "proto/wire.pb-c.h"

/* One operation. The caller keeps it, and all that it points to, until `done`. */
struct mark_call {
    uid_t uid;
    const char *job;
    uint64_t seed;

    const char *lease;
    uint64_t least, most; /* offsets to reserve: `most`, unless 64 bits leave fewer */
    uint64_t first, end;  /* the block that was reserved */

    Wire__Marks *marks; /* to raise; or, after `read`, the caller's to give to message_free */
    bool spans_nodes;   /* after `find_seed`: whether that run had ranks on several nodes */

    /* Called once, before or after the operation returns, and in bounded time. A failure has set
     * the error message. Whatever succeeded survives a power cut. */
    void (*done)(struct mark_call *call, seedd_status status);
};

struct mark_store {
    bool cluster_wide; /* else a job that spans nodes gets no leases */

    /* Moves the mark of `lease` up from `first` to `end`; mark_call_place does the arithmetic. */
    void (*reserve)(struct mark_call *call);

    /* The marks of a job and seed, in strcmp order: at most LIMIT_LEASE_NAMES. */
    void (*read)(struct mark_call *call);

    /* Lifts each mark to at least the given one. */
    void (*raise)(struct mark_call *call);

    /* Drops the job's marks, for every seed. */
    void (*forget)(struct mark_call *call);

    /* Sets `seed` to that of the job's latest run that started, or gives SEEDD_ERROR_NOT_FOUND. */
    void (*find_seed)(struct mark_call *call);

    /* A run of the job has taken `seed` from saved state, and this node's history says so. Each
     * of the node's ranks may report it. */
    void (*note_seed)(struct mark_call *call);
};

/* Starts as `database_marks`. A cluster's store replaces it before the daemon serves. */
extern const struct mark_store *mark_store;
extern const struct mark_store database_marks;

/* Sets `first` and `end` for a lease whose mark is `mark`, or gives SEEDD_ERROR_EXHAUSTED. */
seedd_status mark_call_place(struct mark_call *call, uint64_t mark);
