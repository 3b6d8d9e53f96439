#include "daemon/cluster/admission.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/cluster/ballot.h"
#include "daemon/cluster/cluster.h"
#include "daemon/cluster/latest.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/join.h"
#include "proto/error.h"
#include "proto/message.h"

struct admission {
    struct span *span;
    Cluster__Entrant *entrant;
    struct key door;    /* holds the attempt */
    uint64_t candidate; /* the id that this node proposed */
    int64_t opened_at;  /* the door's revision; 0 until the attempt is known */
    bool entered, deadline_passed;
    struct task *entering, *door_mirror, *entries_mirror, *judging, *hearing, *straggling, *grace;
};

static void forget_attempt(struct admission *admission) {
    admission->opened_at = 0;
    admission->entered = false;
    struct task **tasks[] = {&admission->entering,       &admission->door_mirror,
                             &admission->entries_mirror, &admission->judging,
                             &admission->hearing,        &admission->straggling};
    for (size_t at = 0; at < sizeof tasks / sizeof *tasks; at++)
        kv_cancel(tasks[at]);
}

void admission_free(struct admission *admission) {
    forget_attempt(admission);
    kv_cancel(&admission->grace);
    admission->span->admission = nullptr;
    message_free(admission->entrant);
    free(admission);
}

static struct key key_of(const struct admission *admission, const char *name) {
    return key_in_run(admission->span->uid, admission->span->id, "%s", name);
}

static void fail(struct admission *admission, seedd_status status) {
    struct run *run = admission->span->run;
    cluster_release(run);
    if (run->record->state == WIRE__RUN_STATE__RUN_JOINING)
        join_conclude(run, status, nullptr);
}

static void accept_verdict(struct admission *admission, const Wire__Run *agreed) {
    struct span *span = admission->span;
    struct run *run = span->run;
    if (!(run->record->span = message_copy(&agreed->span->base))) {
        fail(admission, SEEDD_ERROR_MEMORY);
        return;
    }
    admission_free(admission);
    latest_withdraw(span->uid, run->record->plan->name);
    span_follow(span);
    span->published_seed = agreed->plan->seed;
    if (run->record->state == WIRE__RUN_STATE__RUN_JOINING) {
        join_conclude(run, SEEDD_OK, agreed->plan);
        return;
    }
    /* Without the record, only a restarted daemon would be cut off from the other nodes. */
    history_save_run(run->record);
    span_note_seed(span->uid, run->record->plan->name, run->record->plan->seed);
    if ((size_t)run->record->present < run->rank_count)
        cluster_on_rank_change(run);
}

static bool has_node(const Wire__Run *run, int32_t first) {
    for (size_t at = 0; run && run->plan && run->span && at < run->span->n_firsts; at++) {
        if (run->span->firsts[at] == first)
            return true;
    }
    return false;
}

static void knock(struct admission *admission);

/* The attempt is over. */
static void on_verdict(void *context, const struct snapshot *read) {
    struct admission *admission = context;
    const Cluster__Verdict *verdict = snapshot_first(read);
    if (verdict && verdict->code != SEEDD_OK)
        fail(admission, FAIL(verdict->code, "%s", verdict->message));
    else if (verdict && has_node(verdict->run, admission->span->first))
        accept_verdict(admission, verdict->run);
    else
        knock(admission);
}

static void on_door(void *context, const struct snapshot *door) {
    struct admission *admission = context;
    if (door->count && door->entries[0].revision == admission->opened_at)
        return;
    kv_cancel(&admission->door_mirror);
    struct key key = key_of(admission, "verdict");
    kv_transact(&admission->hearing,
                &(struct transaction){.read = key.text, .type = &cluster__verdict__descriptor},
                on_verdict, admission);
}

static void hurry(void *context);

static void on_judged(void *context, const struct snapshot *read) {
    struct admission *admission = context;
    if (read->count)
        on_verdict(admission, read);
    else if (admission->deadline_passed)
        hurry(admission);
}

static void write_verdict(struct admission *admission, const struct ballot *ballot,
                          int64_t revision) {
    const struct span *span = admission->span;
    int64_t lease = (int64_t)span->id;
    struct key entries = key_of(admission, "nodes/");
    struct key verdict = key_of(admission, "verdict");
    struct key roster = key_of(admission, "roster");
    struct latest_keys latest = latest_keys(span->uid, span->run->record->plan->name);
    struct transaction judging = {
        .guards = {{.key = admission->door.text, .revision = admission->opened_at},
                   {.key = entries.text, .revision = revision}},
        .changes = {{.key = admission->door.text},
                    {.key = verdict.text, .value = &ballot->verdict.base, .lease = lease}},
        .read = verdict.text,
        .type = &cluster__verdict__descriptor};
    if (ballot->verdict.run) {
        judging.changes[2] =
            (struct change){.key = roster.text, .value = &ballot->roster.base, .lease = lease};
        judging.changes[3] = latest_change(&latest, ballot->verdict.run);
    }
    kv_transact(&admission->judging, &judging, on_judged, admission);
}

static void on_entries(void *context, const struct snapshot *entries) {
    struct admission *admission = context;
    enum turnout turnout = ballot_turnout(entries);
    if (turnout == TURNOUT_FULL_FOR_SOME && !admission->straggling)
        kv_after(&admission->straggling, JOIN_STRAGGLER_MS, hurry, admission);
    if (turnout != TURNOUT_FULL && !admission->deadline_passed)
        return;
    struct ballot ballot;
    seedd_status status = ballot_count(entries, admission->span, &ballot);
    /* A rank that is claimed twice may be a dead node's, whose entry is about to expire. */
    if (status == SEEDD_OK && (!ballot.contested || admission->deadline_passed))
        write_verdict(admission, &ballot, entries->revision);
    ballot_release(&ballot);
    if (status != SEEDD_OK)
        fail(admission, status);
}

static void give_up(void *context) {
    struct admission *admission = context;
    struct text what = {};
    text_append(&what, "the join of job \"%s\"", admission->span->run->record->plan->name);
    fail(admission, kv_blame(what.bytes));
}

static void hurry(void *context) {
    struct admission *admission = context;
    if (!admission->deadline_passed)
        kv_after(&admission->grace, KV_GRACE_MS, give_up, admission);
    admission->deadline_passed = true;
    struct key key = key_of(admission, "nodes/");
    if (admission->entered)
        kv_transact(&admission->judging,
                    &(struct transaction){.read = key.text, .type = &cluster__entrant__descriptor},
                    on_entries, admission);
}

static void on_entered(void *context, const struct snapshot *own_entry) {
    struct admission *admission = context;
    if (admission->entered)
        return;
    /* The entry decides, not the guard: an earlier try may have got in before the door closed. */
    if (!own_entry->count) {
        knock(admission);
        return;
    }
    admission->entered = true;
    kv_mirror(&admission->door_mirror, admission->door.text, &cluster__attempt__descriptor, on_door,
              admission);
    struct key key = key_of(admission, "nodes/");
    if (admission->span->id == admission->candidate)
        kv_mirror(&admission->entries_mirror, key.text, &cluster__entrant__descriptor, on_entries,
                  admission);
    if (admission->deadline_passed)
        hurry(admission);
}

static void enter(struct admission *admission) {
    struct key key = span_entry_key(admission->span);
    struct transaction entering = {
        .guards = {{.key = admission->door.text, .revision = admission->opened_at}},
        .changes = {{.key = key.text,
                     .value = &admission->entrant->base,
                     .lease = admission->span->node_lease}},
        .read = key.text,
        .type = &cluster__entrant__descriptor};
    kv_transact(&admission->entering, &entering, on_entered, admission);
}

static void on_knocked(void *context, const struct snapshot *door) {
    struct admission *admission = context;
    const Cluster__Attempt *attempt = snapshot_first(door);
    if (!attempt) {
        fail(admission, FAIL(SEEDD_ERROR_STORAGE, "etcd holds a damaged record of this join"));
        return;
    }
    admission->opened_at = door->entries[0].revision;
    admission->span->id = attempt->id;
    span_hold_run(admission->span);
    enter(admission);
}

static void knock(struct admission *admission) {
    forget_attempt(admission);
    seedd_status status = span_draw_id(&admission->candidate);
    if (status != SEEDD_OK) {
        fail(admission, status);
        return;
    }
    Cluster__Attempt attempt = CLUSTER__ATTEMPT__INIT;
    attempt.id = admission->candidate;
    struct transaction knocking = {.guards = {{.key = admission->door.text, .revision = 0}},
                                   .changes = {{.key = admission->door.text,
                                                .value = &attempt.base,
                                                .lease = admission->span->node_lease}},
                                   .read = admission->door.text,
                                   .type = &cluster__attempt__descriptor};
    kv_transact(&admission->entering, &knocking, on_knocked, admission);
}

void admission_on_lease(struct admission *admission) {
    if (admission->opened_at)
        enter(admission);
    else
        knock(admission);
}

static seedd_status begin(struct run *run) {
    cluster_release(run);
    TRY(span_create(run));
    struct admission *admission = calloc(1, sizeof *admission);
    if (!admission || !(admission->entrant = ballot_describe_entrant(run))) {
        free(admission);
        cluster_release(run);
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to reach other nodes");
    }
    admission->span = run->span;
    run->span->admission = admission;
    const Wire__Plan *plan = run->record->plan;
    const char *token = plan->lent ? plan->token : plan->shared_token;
    admission->door = key_of_job(run->user->uid, "joins", plan->name);
    key_append(&admission->door, "/%016" PRIx64, XXH3_64bits(token, strlen(token)));
    span_hold_node(run->span);
    return SEEDD_OK;
}

seedd_status cluster_join(struct run *run, bool changed) {
    if (!run->span || changed)
        TRY(begin(run));
    if (run->deadline_passed && !run->span->admission->deadline_passed)
        hurry(run->span->admission);
    return SEEDD_OK;
}

seedd_status admission_alone(struct run *run) {
    Wire__Span alone = WIRE__SPAN__INIT;
    TRY(span_draw_id(&alone.id));
    if (!(run->record->span = message_copy(&alone.base)))
        return SEEDD_ERROR_MEMORY;
    TRY(history_save_run(run->record));
    TRY(span_create(run));
    span_hold_run(run->span);
    span_hold_node(run->span);
    return SEEDD_OK;
}
