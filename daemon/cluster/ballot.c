#include "daemon/cluster/ballot.h"

#include <stdlib.h>

#include "daemon/jobs/join.h"
#include "daemon/jobs/verdict.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/plan_vote.h"

struct claim {
    Cluster__Claim message;
    Wire__Plan plan;
};

static bool same_opinion(const Wire__Plan *a, const Wire__Plan *b) {
    Wire__Plan other = *b;
    other.local_size = a->local_size;
    return a->seed_given == b->seed_given && plan_check_newcomer(a, &other, 0) == SEEDD_OK;
}

Cluster__Entrant *ballot_describe_entrant(const struct run *run) {
    Cluster__Entrant entrant = CLUSTER__ENTRANT__INIT;
    entrant.node = (char *)config.node;
    entrant.claims = calloc(run->rank_count, sizeof(Cluster__Claim *));
    struct claim *claims = calloc(run->rank_count, sizeof *claims);
    int32_t *ranks = calloc(run->rank_count, sizeof *ranks);
    bool allocated = entrant.claims && claims && ranks;
    struct claim *claim = nullptr;
    for (size_t at = 0; allocated && at < run->rank_count; at++) {
        const Wire__Plan *plan = run->ranks[at]->plan ? run->ranks[at]->plan : run->record->plan;
        if (!claim || !same_opinion(&claim->plan, plan)) {
            claim = &claims[at];
            *claim = (struct claim){CLUSTER__CLAIM__INIT, *plan};
            claim->plan.token = claim->plan.shared_token = "";
            claim->plan.local_size = 0;
            claim->message.plan = &claim->plan;
            claim->message.ranks = &ranks[at];
            entrant.claims[entrant.n_claims++] = &claim->message;
        }
        claim->message.ranks[claim->message.n_ranks++] = run->ranks[at]->number;
    }
    Cluster__Entrant *copy = allocated ? message_copy(&entrant.base) : nullptr;
    free(ranks);
    free(claims);
    free(entrant.claims);
    return copy;
}

struct tally {
    size_t ranks;
    int32_t fewest, most; /* world sizes */
    bool damaged;
};

static struct tally tally(const struct snapshot *entries) {
    struct tally sum = {.fewest = INT32_MAX, .most = 1, .damaged = entries->damaged};
    for (size_t at = 0; at < entries->count; at++) {
        const Cluster__Entrant *entrant = entries->entries[at].value;
        sum.damaged |= entrant->n_claims == 0;
        for (size_t next = 0; next < entrant->n_claims; next++) {
            const Cluster__Claim *claim = entrant->claims[next];
            sum.damaged |= !claim->plan || !claim->n_ranks;
            int32_t world_size = claim->plan ? claim->plan->world_size : 0;
            sum.ranks += claim->n_ranks;
            sum.fewest = world_size < sum.fewest ? world_size : sum.fewest;
            sum.most = world_size > sum.most ? world_size : sum.most;
        }
    }
    return sum;
}

enum turnout ballot_turnout(const struct snapshot *entries) {
    struct tally sum = tally(entries);
    if (sum.ranks >= (size_t)sum.most)
        return TURNOUT_FULL;
    return sum.ranks >= (size_t)sum.fewest ? TURNOUT_FULL_FOR_SOME : TURNOUT_LOW;
}

static int by_rank(const void *left, const void *right) {
    return ((const struct plan_vote *)left)->rank - ((const struct plan_vote *)right)->rank;
}

static void list_votes(const struct snapshot *entries, struct ballot *ballot) {
    size_t count = 0;
    for (size_t at = 0; at < entries->count; at++) {
        const Cluster__Entrant *entrant = entries->entries[at].value;
        Cluster__Node *node = ballot->roster.nodes[at] = &ballot->nodes[at];
        cluster__node__init(node);
        node->name = entrant->node;
        node->ranks = &ballot->ranks[count];
        for (size_t next = 0; next < entrant->n_claims; next++) {
            const Cluster__Claim *claim = entrant->claims[next];
            for (size_t rank = 0; rank < claim->n_ranks; rank++) {
                node->ranks[node->n_ranks++] = claim->ranks[rank];
                ballot->votes[count++] = (struct plan_vote){claim->ranks[rank], claim->plan};
            }
        }
        ballot->span.firsts[at] = node->ranks[0];
    }
    ballot->roster.n_nodes = ballot->span.n_firsts = entries->count;
    qsort(ballot->votes, count, sizeof *ballot->votes, by_rank);
}

static seedd_status name_rivals(const struct ballot *ballot, int32_t rank) {
    struct text names = {};
    for (size_t at = 0; at < ballot->roster.n_nodes; at++) {
        for (size_t next = 0; next < ballot->nodes[at].n_ranks; next++) {
            if (ballot->nodes[at].ranks[next] == rank)
                text_append(&names, "%s\"%s\"", names.length ? " and " : "",
                            ballot->nodes[at].name);
        }
    }
    return FAIL(
        SEEDD_ERROR_MISMATCH,
        "rank %d of job \"%s\" is on nodes %s; a separate job needs another name (SEEDD_JOB)", rank,
        ballot->votes[0].plan->name, names.bytes);
}

static seedd_status judge(struct ballot *ballot, size_t count) {
    for (size_t at = 1; at < count; at++) {
        if ((ballot->contested = ballot->votes[at].rank == ballot->votes[at - 1].rank))
            return name_rivals(ballot, ballot->votes[at].rank);
    }
    TRY(verdict_on_cluster(ballot->votes, count));
    if (protobuf_c_message_get_packed_size(&ballot->roster.base) > KV_MOST_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "the list of the job's %zu nodes is too large for etcd",
                    ballot->roster.n_nodes);
    size_t author = 0;
    while (author + 1 < count && !ballot->votes[author].plan->seed_given)
        author++;
    ballot->plan = *ballot->votes[author].plan;
    return join_choose_seed(&ballot->plan);
}

seedd_status ballot_count(const struct snapshot *entries, const struct span *span,
                          struct ballot *ballot) {
    *ballot = (struct ballot){.verdict = CLUSTER__VERDICT__INIT,
                              .roster = CLUSTER__ROSTER__INIT,
                              .run = WIRE__RUN__INIT,
                              .span = WIRE__SPAN__INIT};
    struct tally sum = tally(entries);
    if (sum.damaged || sum.ranks == 0)
        return FAIL(SEEDD_ERROR_STORAGE, "the entries of this join in etcd are damaged or gone");
    ballot->votes = calloc(sum.ranks, sizeof *ballot->votes);
    ballot->ranks = calloc(sum.ranks, sizeof *ballot->ranks);
    ballot->nodes = calloc(entries->count, sizeof *ballot->nodes);
    ballot->roster.nodes = calloc(entries->count, sizeof(Cluster__Node *));
    ballot->span.firsts = calloc(entries->count, sizeof *ballot->span.firsts);
    if (!ballot->votes || !ballot->ranks || !ballot->nodes || !ballot->roster.nodes ||
        !ballot->span.firsts)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to compare the nodes");
    list_votes(entries, ballot);
    if ((ballot->verdict.code = judge(ballot, sum.ranks)) != SEEDD_OK) {
        text_append(&ballot->message, "%s", seedd_error_message());
        ballot->verdict.message = ballot->message.bytes;
        return SEEDD_OK;
    }
    ballot->plan.token = span->run->record->plan->shared_token;
    ballot->span.id = span->id;
    ballot->span.published = true;
    ballot->run.plan = &ballot->plan;
    ballot->run.span = &ballot->span;
    ballot->run.started = span->run->record->started;
    ballot->verdict.run = &ballot->run;
    return SEEDD_OK;
}

void ballot_release(struct ballot *ballot) {
    free(ballot->span.firsts);
    free(ballot->roster.nodes);
    free(ballot->nodes);
    free(ballot->ranks);
    free(ballot->votes);
}
