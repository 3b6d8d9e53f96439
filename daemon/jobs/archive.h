/* Moves the offsets and the trace of a rank that has gone into history. The first piece of each is
 * done at once, and for most ranks that is all. Further pieces are done one a turn, while others
 * are served. */
#pragma once

#include "daemon/jobs/run.h"

/* Takes over the rank's page, with its charge. */
void archive_rank(struct rank *rank);

/* The rank as it was when it went, if its trace is still being stored. It has no `run`. */
const struct rank *archive_find(uint64_t run_number, int32_t rank);

/* Stores the rank's offsets now, if they are still waiting. */
void archive_settle_offsets(uint64_t run_number, int32_t rank);

/* Stores one piece, and says whether more are waiting. */
bool archive_continue(void);

/* For a daemon that is stopping. Traces that take too long stay cut short. */
void archive_finish(void);

/* daemon/server implements this: it calls archive_continue in each turn until that is done. */
void archive_schedule(void);
