/* How a peer becomes a rank. Joining ranks wait until all have come, or the earliest deadline
 * passes; then all get the seed, or all get the same failure. A peer that is refused at the door
 * changes nothing for the others. On success these functions answer the peer, at once or later. */
#pragma once

#include "daemon/jobs/run.h"

seedd_status join_request(struct peer *peer, const Wire__Join *join);

/* For a rank that lost its connection, to this daemon or an earlier one. */
seedd_status join_resume(struct peer *peer, const Wire__Resume *resume);

/* Starts or fails a joining run with the ranks that it has. */
void join_settle(struct run *run);

/* Frees the place of a joining rank that has gone. */
void join_withdraw(struct rank *rank);
