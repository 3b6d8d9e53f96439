/* Compares the plans that ranks bring to a join, in words that name the ranks at fault. */
#pragma once

#include "proto/plan.h"

struct plan_vote {
    int32_t rank;
    const Wire__Plan *plan;
};

/* The ranks ascend. Those who differ from the majority are the culprits. A rank that gave no seed
 * agrees with any. */
seedd_status plan_check_votes(const struct plan_vote *votes, size_t count);

/* Fails if a newcomer's plan is not that of the running run. */
seedd_status plan_check_newcomer(const Wire__Plan *running, const Wire__Plan *plan, int32_t rank);
