/* Turns the nodes' entries in a join into its verdict. */
#pragma once

#include "daemon/cluster/span.h"
#include "proto/text.h"

enum turnout {
    TURNOUT_LOW,
    TURNOUT_FULL_FOR_SOME, /* the ranks disagree on the world size, and the smallest is reached */
    TURNOUT_FULL
};

/* It points into itself, and into the entries. */
struct ballot {
    Cluster__Verdict verdict;
    Cluster__Roster roster;
    bool contested; /* two nodes claim one rank */
    struct text message;
    Wire__Run run;
    Wire__Plan plan;
    Wire__Span span;
    Cluster__Node *nodes;
    int32_t *ranks;
    struct plan_vote *votes;
};

/* The run's ranks on this node, for message_free; NULL without memory. */
Cluster__Entrant *ballot_describe_entrant(const struct run *run);

enum turnout ballot_turnout(const struct snapshot *entries);

/* A failure is this node's own; the ranks' is in the verdict. Release it in either case. */
seedd_status ballot_count(const struct snapshot *entries, const struct span *span,
                          struct ballot *ballot);
void ballot_release(struct ballot *ballot);
