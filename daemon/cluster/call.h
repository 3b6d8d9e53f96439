/* A gather across nodes. Each node stores its ranks' bytes, then says that it has arrived. The node
 * of the group's first rank writes the outcome when all have; any node writes a failure. The first
 * outcome stands, so all nodes that can read it end alike.
 *
 * Ranks number their calls, so one that comes late finds its own call's outcome. A call that
 * succeeds removes the keys of the group's earlier ones. */
#pragma once

#include "daemon/cluster/span.h"
#include "daemon/jobs/block.h"

/* For the first rank of this node to come. It ends in gather_conclude, unless it is closed first.
 */
seedd_status call_open(struct rank *opener, const Wire__Gather *gather, int32_t local_count,
                       struct call **call);

/* The part's bytes are borrowed until the call is closed. */
seedd_status call_arrive(struct call *call, int32_t position, const struct part *part);

/* The deadline has passed: it ends within 3 seconds. */
void call_hurry(struct call *call);

/* Tells the other nodes of `failure`, unless that is NULL or came from them. */
void call_close(struct call *call, const Wire__Reply *failure);

void calls_on_news(struct span *span);
