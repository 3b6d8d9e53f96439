/* The all-gather. A group's ranks wait in a meeting until the last arrives. The meeting fails for
 * all of them when a rank goes, comes for another purpose, or is not there by the earliest
 * deadline. A rank that arrives after that gets the same failure, so that it is never paired with
 * the others' next call. */
#pragma once

#include "daemon/jobs/block.h"
#include "daemon/jobs/run.h"

/* On success it answers the peer, at once or later, and may take over the blob and descriptor. */
seedd_status gather_request(struct rank *rank, const Wire__Gather *gather,
                            struct frame_extras *extras);

/* Answers whether a rank of the group has died. */
seedd_status gather_probe(struct rank *rank, const Wire__Probe *probe);

/* Ends a call across nodes: with every position's part, or with the current error message. */
void gather_conclude(struct meeting *meeting, seedd_status status, const struct part *parts);

void gather_on_deadline(struct meeting *meeting);
void gather_on_rank_gone(struct rank *rank);

const char *gather_purpose(const struct meeting *meeting);

/* Calls `visit` for each meeting in which ranks are waiting. */
seedd_status gather_visit_waits(const struct run *run,
                                seedd_status (*visit)(const Wire__Wait *wait, void *context),
                                void *context);
