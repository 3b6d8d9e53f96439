#include "daemon/jobs/verdict.h"

#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

static seedd_status name_missing(const struct plan_vote *votes, size_t count, const char *hint) {
    const Wire__Plan *plan = votes[0].plan;
    int32_t *missing = calloc(plan->world_size, sizeof *missing);
    size_t found = 0, absent = 0;
    for (int32_t rank = 0; missing && rank < plan->world_size; rank++) {
        if (found < count && votes[found].rank == rank)
            found++;
        else
            missing[absent++] = rank;
    }
    struct text words = {};
    text_append_ranks(&words, missing, absent);
    free(missing);
    return FAIL(SEEDD_ERROR_TIMEOUT, "%s did not join job \"%s\" in time (%zu of %d did); %s",
                words.bytes, plan->name, count, plan->world_size, hint);
}

static seedd_status judge_node(const struct plan_vote *votes, size_t count) {
    const Wire__Plan *plan = votes[0].plan;
    TRY(plan_check_votes(votes, count));
    if (count >= (size_t)plan->local_size)
        return SEEDD_OK;
    if (plan->local_size == plan->world_size)
        return name_missing(votes, count,
                            "if the job spans nodes, its launcher must set LOCAL_WORLD_SIZE");
    /* Only the launcher knows which ranks belong on this node. */
    return FAIL(
        SEEDD_ERROR_TIMEOUT,
        "only %zu of this node's %d ranks joined job \"%s\" in time; `seedctl show` lists them",
        count, plan->local_size, plan->name);
}

seedd_status verdict_on_join(const struct run *run) {
    struct plan_vote *votes = calloc(run->rank_count, sizeof *votes);
    if (!votes)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to compare the ranks");
    for (size_t at = 0; at < run->rank_count; at++)
        votes[at] = (struct plan_vote){run->ranks[at]->number, run->ranks[at]->plan};
    seedd_status status = judge_node(votes, run->rank_count);
    free(votes);
    return status;
}

seedd_status verdict_on_cluster(const struct plan_vote *votes, size_t count) {
    TRY(plan_check_votes(votes, count));
    if (count >= (size_t)votes[0].plan->world_size)
        return SEEDD_OK;
    return name_missing(
        votes, count, "every node needs the same etcd, UID, job name, MASTER_ADDR and MASTER_PORT");
}

seedd_status verdict_on_lone_node(const Wire__Plan *plan) {
    if (plan->local_size == plan->world_size || plan->seed_given || plan->lent)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_UNSUPPORTED,
                "job \"%s\" spans nodes (%d of its %d ranks are here), and each node would draw "
                "another seed: give every rank the same explicit seed, or lend collectives, or run "
                "the daemons with --etcd",
                plan->name, plan->local_size, plan->world_size);
}

seedd_status verdict_on_newcomer(const struct run *run, const Wire__Plan *plan, int32_t rank) {
    return plan_check_newcomer(run->record->plan, plan, rank);
}

seedd_status verdict_on_purpose(int32_t rank, const char *purpose, int32_t other,
                                const char *others_purpose) {
    if (strcmp(purpose, others_purpose) == 0)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_MISMATCH, "rank %d is in %s, but rank %d is in %s", rank, purpose,
                other, others_purpose);
}

seedd_status verdict_on_late(const int32_t *ranks, size_t count, const char *purpose) {
    struct text late = {};
    text_append_ranks(&late, ranks, count);
    return FAIL(SEEDD_ERROR_TIMEOUT, "%s did not reach %s in time", late.bytes, purpose);
}

seedd_status verdict_on_gone(const Wire__Plan *plan, const Wire__Rank *rank, const char *node) {
    struct text place = {};
    if (*node)
        text_append(&place, " on node \"%s\"", node);
    return FAIL(SEEDD_ERROR_PEER_LOST, "rank %d (process %d%s) of job \"%s\" %s", rank->rank,
                rank->pid, place.bytes, plan->name,
                rank->state == WIRE__RANK_STATE__RANK_LEFT ? "has left"
                                                           : "has died, or was interrupted");
}

seedd_status verdict_on_lost_node(const Wire__Plan *plan, const char *node, const int32_t *ranks,
                                  size_t count) {
    struct text words = {};
    if (*node)
        text_append(&words, " \"%s\"", node);
    text_append(&words, " with ");
    text_append_ranks(&words, ranks, count);
    return FAIL(SEEDD_ERROR_PEER_LOST,
                "job \"%s\" has lost node%s: its daemon is down, or cut off from etcd", plan->name,
                words.bytes);
}
