/* Says why a join or a collective call cannot succeed, in words that name the ranks at fault. */
#pragma once

#include "daemon/jobs/run.h"
#include "proto/plan_vote.h"

/* For a joining run: fails if its ranks disagree, or else if some are missing. Those who differ
 * from the majority are the culprits. A rank that gave no seed agrees with any. */
seedd_status verdict_on_join(const struct run *run);

/* The same for the ranks of all nodes, which ascend. */
seedd_status verdict_on_cluster(const struct plan_vote *votes, size_t count);

/* Fails if the plan needs an agreement between nodes, which this daemon cannot reach. */
seedd_status verdict_on_lone_node(const Wire__Plan *plan);

/* Fails if a newcomer's plan is not that of the running run. */
seedd_status verdict_on_newcomer(const struct run *run, const Wire__Plan *plan, int32_t rank);

/* Fails unless two ranks are in the same call. */
seedd_status verdict_on_purpose(int32_t rank, const char *purpose, int32_t other,
                                const char *others_purpose);

/* These always fail. A `node` that is empty is not named. */
seedd_status verdict_on_late(const int32_t *ranks, size_t count, const char *purpose);
seedd_status verdict_on_gone(const Wire__Plan *plan, const Wire__Rank *rank, const char *node);
seedd_status verdict_on_lost_node(const Wire__Plan *plan, const char *node, const int32_t *ranks,
                                  size_t count);
