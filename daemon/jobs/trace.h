/* A rank's trace: what `check` and `diff` compare. It comes in pieces, so that the work of one turn
 * is bounded however full the page is. */
#pragma once

#include "daemon/jobs/run.h"

/* The piece of the rank's page that begins at `part`. It is valid until the next call. */
Wire__Trace *rank_trace(const struct rank *rank, uint64_t part);
