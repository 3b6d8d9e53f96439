/* How a peer becomes a rank. Joining ranks wait until all have come, or the earliest deadline
 * passes; then all get the seed, or all get the same failure. A peer that is refused at the door
 * changes nothing for the others. On success these functions answer the peer, at once or later. */
#pragma once

#include "daemon/jobs/run.h"

enum {
    /* When ranks disagree on how many are coming, the larger number may never arrive. */
    JOIN_STRAGGLER_MS = 3000
};

seedd_status join_request(struct peer *peer, const Wire__Join *join);

/* For a rank that lost its connection, to this daemon or an earlier one. */
seedd_status join_resume(struct peer *peer, const Wire__Resume *resume);

/* Decides on a joining run with the ranks that it has, or lets the cluster decide. */
void join_settle(struct run *run, bool deadline_passed);

/* Starts the run, or fails it with the current error message. `agreed` has the cluster's seed, or
 * is NULL. */
void join_conclude(struct run *run, seedd_status status, const Wire__Plan *agreed);

/* Draws the seed of a plan that has none. */
seedd_status join_choose_seed(Wire__Plan *plan);
seedd_status join_draw(uint64_t *bits);

/* Frees the place of a joining rank that has gone. */
void join_withdraw(struct rank *rank);
