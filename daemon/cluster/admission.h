/* A join across nodes. The first node to come opens an attempt, and every node enters its ranks
 * there. The opener watches the entries, and writes the verdict when all have come; any node writes
 * it when its deadline passes. The verdict has the seed, and closes the attempt in the same
 * transaction, so there is only ever one, and a relaunch begins a new attempt.
 *
 * An attempt goes with its opener's lease. The nodes that were in it then open another. */
#pragma once

#include "daemon/cluster/span.h"

/* The node's lease has been granted, perhaps after it had expired. */
void admission_on_lease(struct admission *admission);
void admission_free(struct admission *admission);

/* For a running run that has all its ranks on this node. */
seedd_status admission_alone(struct run *run);
