/* Makes a node's report, and one reply out of all the nodes'. */
#pragma once

#include "daemon/cluster/span.h"

/* What a survey has heard. A snapshot is NULL until it has been read. */
struct sources {
    const struct snapshot *roster, *news, *reports;
    int64_t asked_at; /* the question's revision; 0 until it is known */
};

/* This node's ranks or traces, cut to its share of one reply. The caller frees the report. */
seedd_status tally_own(struct user *user, const Wire__Run *record, bool traces,
                       Cluster__Report **report);

/* Whether every node has answered, or is known to be lost. */
bool tally_is_complete(const struct sources *sources);

seedd_status tally_reply(struct peer *peer, const Wire__Run *record, bool traces,
                         const struct sources *sources);
