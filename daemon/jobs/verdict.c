#include "daemon/jobs/verdict.h"

#include <stdlib.h>

#include "proto/error.h"
#include "proto/plan_vote.h"

static seedd_status name_missing(const struct run *run) {
    const Wire__Plan *plan = run->ranks[0]->plan;
    struct text words = {0};
    if (plan->local_size < plan->world_size) {
        /* Only the launcher knows which ranks belong on this node. */
        return FAIL(SEEDD_ERROR_TIMEOUT,
                    "only %zu of this node's %d ranks joined job \"%s\" in time; `seedctl show` "
                    "lists them",
                    run->rank_count, plan->local_size, plan->name);
    }
    int32_t *missing = calloc(plan->world_size, sizeof *missing);
    size_t count = 0;
    for (int32_t rank = 0; missing && rank < plan->world_size; rank++) {
        if (!run_find_rank(run, rank))
            missing[count++] = rank;
    }
    text_append_ranks(&words, missing, count);
    free(missing);
    return FAIL(SEEDD_ERROR_TIMEOUT,
                "%s did not join job \"%s\" in time (%zu of %d did); if the job spans nodes, its "
                "launcher must set LOCAL_WORLD_SIZE",
                words.bytes, plan->name, run->rank_count, plan->world_size);
}

seedd_status verdict_on_join(const struct run *run) {
    struct plan_vote *votes = calloc(run->rank_count, sizeof *votes);
    if (!votes)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to compare the ranks");
    for (size_t at = 0; at < run->rank_count; at++)
        votes[at] = (struct plan_vote){run->ranks[at]->number, run->ranks[at]->plan};
    seedd_status status = plan_check_votes(votes, run->rank_count);
    free(votes);
    TRY(status);
    return run->rank_count < (size_t)run->ranks[0]->plan->local_size ? name_missing(run) : SEEDD_OK;
}

seedd_status verdict_on_newcomer(const struct run *run, const Wire__Plan *plan, int32_t rank) {
    return plan_check_newcomer(run->record->plan, plan, rank);
}
