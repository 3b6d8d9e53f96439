#include "proto/plan_vote.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

struct ballot {
    const struct plan_vote *votes;
    size_t count;
};

enum aspect {
    ASPECT_NAME,
    ASPECT_WORLD_SIZE,
    ASPECT_LOCAL_SIZE,
    ASPECT_MESH,
    ASPECT_SEED,
    ASPECT_COUNT
};

static const char *const aspect_names[] = {"name", "world size", "number of ranks on this node",
                                           "mesh", "seed"};

static bool has_opinion(const Wire__Plan *plan, enum aspect aspect) {
    return aspect != ASPECT_SEED || plan->seed_given;
}

static bool agree(const Wire__Plan *a, const Wire__Plan *b, enum aspect aspect) {
    switch (aspect) {
    case ASPECT_NAME:
        return strcmp(a->name, b->name) == 0;
    case ASPECT_WORLD_SIZE:
        return a->world_size == b->world_size;
    case ASPECT_LOCAL_SIZE:
        return a->local_size == b->local_size;
    case ASPECT_MESH:
        return plan_same_mesh(a, b);
    default:
        return a->seed == b->seed;
    }
}

static void describe(struct text *text, const Wire__Plan *plan, enum aspect aspect) {
    if (aspect == ASPECT_NAME)
        text_append(text, "\"%s\"", plan->name);
    else if (aspect == ASPECT_MESH)
        plan_describe_mesh(plan, text);
    else if (aspect == ASPECT_SEED)
        text_append(text, "%" PRIu64, plan->seed);
    else
        text_append(text, "%d", aspect == ASPECT_WORLD_SIZE ? plan->world_size : plan->local_size);
}

/* Boyer and Moore's vote: the majority's plan if there is one. */
static const Wire__Plan *most_common(const struct ballot *ballot, enum aspect aspect) {
    const Wire__Plan *leader = nullptr;
    size_t lead = 0;
    for (size_t at = 0; at < ballot->count; at++) {
        const Wire__Plan *plan = ballot->votes[at].plan;
        if (!has_opinion(plan, aspect))
            continue;
        if (lead == 0)
            leader = plan;
        lead = agree(plan, leader, aspect) ? lead + 1 : lead - 1;
    }
    return leader;
}

static size_t list_side(const struct ballot *ballot, enum aspect aspect, const Wire__Plan *common,
                        bool agreeing, int32_t *list) {
    size_t count = 0;
    for (size_t at = 0; at < ballot->count; at++) {
        const Wire__Plan *plan = ballot->votes[at].plan;
        if (has_opinion(plan, aspect) && agree(plan, common, aspect) == agreeing)
            list[count++] = ballot->votes[at].rank;
    }
    return count;
}

static seedd_status check_agreement(const struct ballot *ballot, enum aspect aspect,
                                    int32_t *list) {
    const Wire__Plan *common = most_common(ballot, aspect);
    size_t culprits = list_side(ballot, aspect, common, false, list);
    if (culprits == 0)
        return SEEDD_OK;
    struct text words = {};
    struct text others = {};
    const struct plan_vote *culprit = ballot->votes;
    while (culprit->rank != list[0])
        culprit++;
    text_append(&words, "rank %d has ", culprit->rank);
    describe(&words, culprit->plan, aspect);
    if (culprits > 1) {
        text_append(&others, "; also different: ");
        text_append_ranks(&others, list + 1, culprits - 1);
    }
    size_t agreeing = list_side(ballot, aspect, common, true, list);
    text_append(&words, ", but ");
    text_append_ranks(&words, list, agreeing);
    text_append(&words, agreeing == 1 ? " has " : " have ");
    describe(&words, common, aspect);
    return FAIL(SEEDD_ERROR_MISMATCH, "the ranks of job \"%s\" disagree on the %s: %s%s",
                common->name, aspect_names[aspect], words.bytes, others.bytes);
}

seedd_status plan_check_votes(const struct plan_vote *votes, size_t count) {
    int32_t *list = calloc(count, sizeof *list);
    if (!list)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to compare the ranks");
    seedd_status status = SEEDD_OK;
    for (int aspect = 0; aspect < ASPECT_COUNT && status == SEEDD_OK; aspect++)
        status = check_agreement(&(struct ballot){votes, count}, aspect, list);
    free(list);
    return status;
}

seedd_status plan_check_newcomer(const Wire__Plan *running, const Wire__Plan *plan, int32_t rank) {
    for (int aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        if (!has_opinion(plan, aspect) || agree(plan, running, aspect))
            continue;
        struct text words = {};
        describe(&words, plan, aspect);
        text_append(&words, ", but the run has ");
        describe(&words, running, aspect);
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "job \"%s\" is running, and rank %d disagrees on the %s: it has %s", plan->name,
                    rank, aspect_names[aspect], words.bytes);
    }
    return SEEDD_OK;
}
