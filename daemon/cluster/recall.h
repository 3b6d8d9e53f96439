/* While a node's clients hold blocks of a job's offsets, it watches for what other nodes do to
 * spoil them: a run with another seed, and marks that are raised or forgotten. */
#pragma once

#include "daemon/cluster/key.h"
#include "daemon/jobs/marks.h"

/* For a call whose answer was true at `revision`. If it fails, the answer must not be used. */
seedd_status recall_follow(const struct mark_call *call, int64_t revision);

/* Writing this key takes back the job's blocks on every node. */
struct key recall_key(uid_t uid, const char *job);
