#include "daemon/jobs/verdict.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"
#include "proto/plan.h"

enum aspect {
    ASPECT_WORLD_SIZE,
    ASPECT_LOCAL_SIZE,
    ASPECT_MESH,
    ASPECT_SEED,
    ASPECT_COUNT
};

static const char *const aspect_names[] = {"world size", "number of ranks on this node", "mesh",
                                           "seed"};

static bool has_opinion(const Wire__Plan *plan, enum aspect aspect) {
    return aspect != ASPECT_SEED || plan->seed_given;
}

static bool same_mesh(const Wire__Plan *a, const Wire__Plan *b) {
    bool same = a->n_mesh == b->n_mesh;
    for (size_t at = 0; same && at < a->n_mesh; at++)
        same = a->mesh[at]->size == b->mesh[at]->size &&
               strcmp(a->mesh[at]->name, b->mesh[at]->name) == 0;
    return same;
}

static bool agree(const Wire__Plan *a, const Wire__Plan *b, enum aspect aspect) {
    switch (aspect) {
    case ASPECT_WORLD_SIZE:
        return a->world_size == b->world_size;
    case ASPECT_LOCAL_SIZE:
        return a->local_size == b->local_size;
    case ASPECT_MESH:
        return same_mesh(a, b);
    default:
        return a->seed == b->seed;
    }
}

static void describe(struct text *text, const Wire__Plan *plan, enum aspect aspect) {
    if (aspect == ASPECT_MESH)
        plan_describe_mesh(plan, text);
    else if (aspect == ASPECT_SEED)
        text_append(text, "%" PRIu64, plan->seed);
    else
        text_append(text, "%d", aspect == ASPECT_WORLD_SIZE ? plan->world_size : plan->local_size);
}

/* Boyer and Moore's vote: the majority's plan if there is one. */
static const Wire__Plan *most_common(const struct run *run, enum aspect aspect) {
    const Wire__Plan *leader = NULL;
    size_t lead = 0;
    for (size_t at = 0; at < run->rank_count; at++) {
        const Wire__Plan *plan = run->ranks[at]->plan;
        if (!has_opinion(plan, aspect))
            continue;
        if (lead == 0)
            leader = plan;
        lead = agree(plan, leader, aspect) ? lead + 1 : lead - 1;
    }
    return leader;
}

static size_t list_side(const struct run *run, enum aspect aspect, const Wire__Plan *common,
                        bool agreeing, int32_t *list) {
    size_t count = 0;
    for (size_t at = 0; at < run->rank_count; at++) {
        const Wire__Plan *plan = run->ranks[at]->plan;
        if (has_opinion(plan, aspect) && agree(plan, common, aspect) == agreeing)
            list[count++] = run->ranks[at]->number;
    }
    return count;
}

static seedd_status check_agreement(const struct run *run, enum aspect aspect, int32_t *list) {
    const Wire__Plan *common = most_common(run, aspect);
    size_t culprits = list_side(run, aspect, common, false, list);
    if (culprits == 0)
        return SEEDD_OK;
    struct text words = {0};
    struct text others = {0};
    text_append(&words, "rank %d has ", list[0]);
    describe(&words, run_find_rank(run, list[0])->plan, aspect);
    if (culprits > 1) {
        text_append(&others, "; also different: ");
        text_append_ranks(&others, list + 1, culprits - 1);
    }
    size_t agreeing = list_side(run, aspect, common, true, list);
    text_append(&words, ", but ");
    text_append_ranks(&words, list, agreeing);
    text_append(&words, agreeing == 1 ? " has " : " have ");
    describe(&words, common, aspect);
    return FAIL(SEEDD_ERROR_MISMATCH, "the ranks of job \"%s\" disagree on the %s: %s%s",
                common->name, aspect_names[aspect], words.bytes, others.bytes);
}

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
    int32_t *list = calloc(run->rank_count, sizeof *list);
    if (!list)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to compare the ranks");
    seedd_status status = SEEDD_OK;
    for (int aspect = 0; aspect < ASPECT_COUNT && status == SEEDD_OK; aspect++)
        status = check_agreement(run, aspect, list);
    free(list);
    TRY(status);
    return run->rank_count < (size_t)run->ranks[0]->plan->local_size ? name_missing(run) : SEEDD_OK;
}

seedd_status verdict_on_newcomer(const struct run *run, const Wire__Plan *plan, int32_t rank) {
    for (int aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        if (!has_opinion(plan, aspect) || agree(plan, run->record->plan, aspect))
            continue;
        struct text words = {0};
        describe(&words, plan, aspect);
        text_append(&words, ", but the run has ");
        describe(&words, run->record->plan, aspect);
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "job \"%s\" is running, and rank %d disagrees on the %s: it has %s", plan->name,
                    rank, aspect_names[aspect], words.bytes);
    }
    return SEEDD_OK;
}
