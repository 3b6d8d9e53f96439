#include "daemon/jobs/join.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "daemon/cluster/cluster.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/verdict.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/plan.h"

static bool is_joining(const struct run *run) {
    return run->record->state == WIRE__RUN_STATE__RUN_JOINING;
}

seedd_status join_draw(uint64_t *bits) {
    if (TEMP_FAILURE_RETRY(getrandom(bits, sizeof *bits, 0)) != sizeof *bits)
        return FAIL(SEEDD_ERROR_SYSTEM, "the daemon cannot draw a seed: %s", strerror(errno));
    return SEEDD_OK;
}

seedd_status join_choose_seed(Wire__Plan *plan) {
    return plan->seed_given || plan->lent ? SEEDD_OK : join_draw(&plan->seed);
}

/* The caller frees `local_ranks`. */
static seedd_status describe_start(const struct run *run, Wire__Joined *joined) {
    const Wire__Plan *plan = run->record->plan;
    wire__joined__init(joined);
    joined->seed = plan->seed;
    joined->run_key = run->key;
    joined->clustered = run->span != nullptr;
    if (plan->local_size == plan->world_size)
        return SEEDD_OK;
    if (!(joined->local_ranks = calloc(run->rank_count, sizeof *joined->local_ranks)))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list the ranks");
    for (size_t at = 0; at < run->rank_count; at++)
        joined->local_ranks[joined->n_local_ranks++] = run->ranks[at]->number;
    return SEEDD_OK;
}

static seedd_status record_run(struct run *run, Wire__RunState state, Wire__RankState rank_state) {
    Wire__Rank *ranks = calloc(run->rank_count, sizeof *ranks);
    if (!ranks)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to record the ranks");
    run->record->state = state;
    for (size_t at = 0; at < run->rank_count; at++) {
        run->ranks[at]->state = rank_state;
        ranks[at] = rank_describe(run->ranks[at]);
    }
    seedd_status status =
        history_add_run(run->user->uid, run->key, run->record, ranks, run->rank_count);
    free(ranks);
    return status;
}

static seedd_status start(struct run *run, const Wire__Plan *agreed, Wire__Joined *joined) {
    struct rank *author = run->ranks[0];
    for (size_t at = 1; at < run->rank_count && !author->plan->seed_given; at++)
        author = run->ranks[at];
    Wire__Plan *plan = author->plan;
    author->plan = run->record->plan;
    run->record->plan = plan;
    if (agreed) {
        plan->seed = agreed->seed;
        plan->seed_given = agreed->seed_given;
    } else {
        TRY(join_choose_seed(plan));
    }
    TRY(join_draw(&run->key));
    TRY(describe_start(run, joined));
    TRY(record_run(run, WIRE__RUN_STATE__RUN_RUNNING, WIRE__RANK_STATE__RANK_RUNNING));
    leases_recall(run->user->uid, run->record->plan->name);
    for (size_t at = 0; at < run->rank_count; at++) {
        message_free(run->ranks[at]->plan);
        run->ranks[at]->plan = nullptr;
        peer_reply(run->ranks[at]->peer, REPLY(JOINED, joined, joined), nullptr);
    }
    return SEEDD_OK;
}

static void fail(struct run *run, seedd_status status) {
    struct text message = {};
    text_append(&message, "%s", seedd_error_message());
    Wire__Run *record = run->record;
    char *no_failure = record->failure;
    record->failure = message.bytes;
    record->ended = time(nullptr);
    /* The ranks hear the first cause, whether or not history has room for it. */
    record_run(run, WIRE__RUN_STATE__RUN_FAILED, WIRE__RANK_STATE__RANK_LEFT);
    record->failure = no_failure;
    for (size_t at = 0; at < run->rank_count; at++)
        peer_fail(run->ranks[at]->peer, status, message.bytes);
    run_destroy(run);
}

void join_conclude(struct run *run, seedd_status status, const Wire__Plan *agreed) {
    Wire__Joined joined = WIRE__JOINED__INIT;
    if (status == SEEDD_OK)
        status = start(run, agreed, &joined);
    free(joined.local_ranks);
    if (status == SEEDD_OK)
        cluster_on_start(run);
    else
        fail(run, status);
}

void join_settle(struct run *run, bool deadline_passed) {
    run->deadline_passed |= deadline_passed;
    if (!cluster_decides(run->ranks[0]->plan) || run->fewest_expected < run->most_expected) {
        join_conclude(run, verdict_on_join(run), nullptr);
        return;
    }
    seedd_status status = cluster_join(run, !deadline_passed);
    if (status != SEEDD_OK)
        fail(run, status);
}

static void expect(struct run *run, const Wire__Plan *plan, bool first) {
    if (first || plan->local_size < run->fewest_expected)
        run->fewest_expected = plan->local_size;
    if (first || plan->local_size > run->most_expected)
        run->most_expected = plan->local_size;
}

void join_withdraw(struct rank *rank) {
    struct run *run = rank->run;
    run_remove_rank(rank);
    cluster_release(run);
    if (run->rank_count == 0) {
        run_destroy(run);
        return;
    }
    for (size_t at = 0, differ = run->fewest_expected < run->most_expected;
         differ && at < run->rank_count; at++)
        expect(run, run->ranks[at]->plan, at == 0);
    if (run->deadline_passed || run->rank_count >= (size_t)run->most_expected)
        join_settle(run, false);
}

static seedd_status refuse_taken(const struct rank *rank) {
    return FAIL(SEEDD_ERROR_ARGUMENT,
                "rank %d of job \"%s\" is taken by process %d; a separate job needs another name "
                "(SEEDD_JOB)",
                rank->number, rank->run->record->plan->name, rank->pid);
}

static seedd_status enter(struct run *run, struct peer *peer, const Wire__Join *join) {
    struct rank *rank = run_find_rank(run, join->rank);
    if (rank)
        return refuse_taken(rank);
    Wire__Plan *plan = message_copy(&join->plan->base);
    seedd_status status = plan ? run_add_rank(run, join->rank, &rank) : SEEDD_ERROR_MEMORY;
    if (status != SEEDD_OK) {
        message_free(plan);
        if (run->rank_count == 0)
            run_destroy(run);
        return status;
    }
    rank->plan = plan;
    rank->ticket = join->ticket;
    rank_connect(rank, peer, WIRE__RANK_STATE__RANK_JOINING);
    expect(run, plan, run->rank_count == 1);
    bool whole = run->rank_count >= (size_t)run->most_expected;
    bool straggling = !whole && run->rank_count >= (size_t)run->fewest_expected;
    peer_set_deadline(peer, straggling && join->timeout_ms > JOIN_STRAGGLER_MS ? JOIN_STRAGGLER_MS
                                                                               : join->timeout_ms);
    if (whole)
        join_settle(run, false);
    return SEEDD_OK;
}

/* The run of this launch that is joining, else its newest. */
static struct run *find_launch(const struct user *user, const Wire__Plan *plan) {
    struct run *found = nullptr;
    struct run *run;
    LIST_FOREACH(run, &user->runs, of_user) {
        const Wire__Plan *theirs = run->record->plan;
        if ((!found || is_joining(run)) && theirs->local_size > 1 &&
            strcmp(theirs->name, plan->name) == 0 && strcmp(theirs->token, plan->token) == 0)
            found = run;
    }
    return found;
}

/* Ranks that close their job and join again begin a new run, while slower ones finish the old. */
static seedd_status check_may_follow(const struct run *run, const Wire__Join *join) {
    const struct rank *rank = run_find_rank(run, join->rank);
    if (rank && rank->peer)
        return refuse_taken(rank);
    if (rank && rank->state != WIRE__RANK_STATE__RANK_LEFT)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "job \"%s\" is still running without its rank %d: join with `replace` to take "
                    "that place, or end the other ranks first",
                    join->plan->name, join->rank);
    if (rank || (size_t)run->record->present < run->rank_count)
        return SEEDD_OK;
    TRY(verdict_on_newcomer(run, join->plan, join->rank));
    return FAIL(SEEDD_ERROR_MISMATCH, "job \"%s\" has its %zu ranks on this node, without rank %d",
                join->plan->name, run->rank_count, join->rank);
}

static seedd_status find_vacancy(const struct run *run, int32_t number, struct rank **rank) {
    *rank = run_find_rank(run, number);
    if (!*rank)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "job \"%s\" has no rank %d on this node",
                    run->record->plan->name, number);
    return (*rank)->peer ? refuse_taken(*rank) : SEEDD_OK;
}

/* Gives the peer a vacant place in a run that has started. */
static seedd_status seat(struct run *run, struct peer *peer, const Wire__Join *join) {
    struct rank *rank;
    Wire__Joined joined;
    TRY(find_vacancy(run, join->rank, &rank));
    TRY(describe_start(run, &joined));
    rank_reconnect(rank, peer);
    peer_reply(peer, REPLY(JOINED, joined, &joined), nullptr);
    free(joined.local_ranks);
    return SEEDD_OK;
}

static seedd_status replace(struct run *run, struct peer *peer, const Wire__Join *join) {
    if (!run || is_joining(run))
        return FAIL(SEEDD_ERROR_NOT_FOUND, "job \"%s\" is not running, so no rank can be replaced",
                    join->plan->name);
    TRY(verdict_on_newcomer(run, join->plan, join->rank));
    return seat(run, peer, join);
}

static seedd_status restore_rank(void *stored, void *run, bool *more) {
    (void)more;
    const Wire__Rank *record = stored;
    struct rank *rank;
    seedd_status status = run_add_rank(run, record->rank, &rank);
    if (status == SEEDD_OK) {
        rank->pid = record->pid;
        rank->ticket = record->ticket;
        rank->replaced = record->replaced;
        if (record->state != WIRE__RANK_STATE__RANK_RUNNING)
            rank->state = record->state;
    }
    message_free(stored);
    return status;
}

/* Brings a run back from history, if it has the rank. */
static seedd_status revive(struct user *user, const Wire__Resume *resume, struct run **result) {
    Wire__Run *record;
    TRY(history_find_key(user->uid, resume->run_key, &record));
    struct run *run;
    seedd_status status = record && record->state != WIRE__RUN_STATE__RUN_FAILED
                              ? run_create(user, record, &run)
                              : FAIL(SEEDD_ERROR_NOT_FOUND,
                                     "the daemon has restarted without its record of this run");
    message_free(record);
    TRY(status);
    run->key = resume->run_key;
    run->record->state = WIRE__RUN_STATE__RUN_RUNNING;
    run->record->ended = 0;
    status = plan_check(run->record->plan, resume->rank);
    if (status == SEEDD_OK)
        status = history_visit_ranks(run->record->number, 0, restore_rank, run);
    if (status == SEEDD_OK)
        status = find_vacancy(run, resume->rank, &(struct rank *){nullptr});
    if (status == SEEDD_OK)
        status = history_save_run(run->record);
    if (status != SEEDD_OK) {
        run_destroy(run);
        return status;
    }
    cluster_on_revival(*result = run);
    return SEEDD_OK;
}

static seedd_status find_started(struct user *user, const Wire__Resume *resume, struct run **run) {
    LIST_FOREACH(*run, &user->runs, of_user) {
        if ((*run)->key == resume->run_key && !is_joining(*run))
            return SEEDD_OK;
    }
    return revive(user, resume, run);
}

seedd_status join_resume(struct peer *peer, const Wire__Resume *resume) {
    struct run *run;
    TRY(find_started(peer->user, resume, &run));
    struct rank *rank;
    TRY(find_vacancy(run, resume->rank, &rank));
    rank_reconnect(rank, peer);
    peer_succeed(peer);
    return SEEDD_OK;
}

/* An earlier daemon recorded the run, and went before this rank had its answer. */
static seedd_status answer_again(struct peer *peer, const Wire__Join *join, uint64_t key) {
    Wire__Resume resume = WIRE__RESUME__INIT;
    resume.run_key = key;
    resume.rank = join->rank;
    struct run *run;
    TRY(find_started(peer->user, &resume, &run));
    return seat(run, peer, join);
}

seedd_status join_request(struct peer *peer, const Wire__Join *join) {
    TRY(plan_check(join->plan, join->rank));
    if (!cluster_decides(join->plan))
        TRY(verdict_on_lone_node(join->plan));
    uint64_t key = 0;
    if (join->again)
        TRY(history_find_ticket(peer->user->uid, join, &key));
    if (key)
        return answer_again(peer, join, key);
    /* A rank that is alone on its node meets nobody, so any number can share a name. */
    struct run *run = join->plan->local_size > 1 ? find_launch(peer->user, join->plan) : nullptr;
    if (join->replace)
        return replace(run, peer, join);
    if (run && is_joining(run))
        return enter(run, peer, join);
    if (run)
        TRY(check_may_follow(run, join));
    Wire__Run record = WIRE__RUN__INIT;
    record.plan = join->plan;
    record.state = WIRE__RUN_STATE__RUN_JOINING;
    record.started = time(nullptr);
    TRY(run_create(peer->user, &record, &run));
    return enter(run, peer, join);
}
