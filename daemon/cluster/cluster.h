/* What job logic tells the cluster. This folder knows no HTTP or socket: it reaches other nodes
 * through kv.h. Nothing here calls back into job logic before it returns. */
#pragma once

#include "daemon/jobs/run.h"

/* Whether the plan's ranks must wait for other nodes' daemons before they start. */
bool cluster_decides(const Wire__Plan *plan);

/* Offers a joining run's ranks to the other nodes; anew, if they have `changed`. It ends in
 * join_conclude: within 3 seconds once the run's deadline has passed. */
seedd_status cluster_join(struct run *run, bool changed);

/* Makes a run known that has started, or has come back after a restart of the daemon. */
void cluster_on_start(struct run *run);
void cluster_on_revival(struct run *run);

/* A rank of a running run has gone, or come back. */
void cluster_on_rank_change(struct run *run);

/* Takes the run's ranks out of the cluster: it has ended, or is no longer whole. */
void cluster_release(struct run *run);

/* Fails if the rank's group has a rank on another node that is dead or lost. */
seedd_status cluster_check_group(const struct rank *rank, uint32_t axes);
