/* Says why a join cannot succeed, in words that name the ranks at fault. */
#pragma once

#include "daemon/jobs/run.h"

/* For a joining run: fails if its ranks disagree, or else if some are missing. Those who differ
 * from the majority are the culprits. A rank that gave no seed agrees with any. */
seedd_status verdict_on_join(const struct run *run);

/* Fails if a newcomer's plan is not that of the running run. */
seedd_status verdict_on_newcomer(const struct run *run, const Wire__Plan *plan, int32_t rank);
