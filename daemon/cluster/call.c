#include "daemon/cluster/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/pieces.h"
#include "daemon/jobs/gather.h"
#include "daemon/jobs/verdict.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/plan.h"

enum {
    /* A node that still waits for its own ranks says who has come at most this often. */
    PROGRESS_MS = 500
};

struct call {
    LIST_ENTRY(call) of_span;
    struct span *span;
    struct rank *opener;
    struct meeting *meeting;
    char purpose[LIMIT_NAME_BYTES + 1];
    uint32_t axes;
    int32_t size, leader, local_count;
    uint64_t serial;
    struct pieces own;
    struct upload upload;
    bool deadline_passed, decided;
    Cluster__Outcome *outcome; /* while its bytes are fetched */
    struct task *sending, *outcome_mirror, *arrivals_mirror, *judging, *blaming, *grace;
};

static struct key key_at(const struct call *call, uint64_t serial, const char *name) {
    return key_in_run(call->span->uid, call->span->id, "calls/%" PRIx32 "-%d/%016" PRIx64 "/%s",
                      call->axes, call->leader, serial, name);
}

static struct key key_of(const struct call *call, const char *name) {
    return key_at(call, call->serial, name);
}

static void deliver(void *context, const struct snapshot *chunks) {
    struct call *call = context;
    struct meeting *meeting = call->meeting;
    struct assembly assembly;
    seedd_status status = pieces_assemble(call->outcome, call->size, &call->own, chunks, &assembly);
    gather_conclude(meeting, status, assembly.parts);
    assembly_release(&assembly);
}

static void on_outcome(void *context, const struct snapshot *read) {
    struct call *call = context;
    const Cluster__Outcome *outcome = snapshot_first(read);
    if (!outcome || call->decided)
        return;
    call->decided = true;
    struct key key = key_of(call, "chunks/");
    if (outcome->code != SEEDD_OK)
        gather_conclude(call->meeting, FAIL(outcome->code, "%s", outcome->message), nullptr);
    else if (call->own.count < (size_t)call->local_count)
        gather_conclude(call->meeting,
                        FAIL(SEEDD_ERROR_MISMATCH, "the other nodes have passed this call of %s",
                             call->purpose),
                        nullptr);
    else if (!(call->outcome = message_copy(&outcome->base)))
        gather_conclude(call->meeting, SEEDD_ERROR_MEMORY, nullptr);
    else if (pieces_cover(&call->own, outcome))
        deliver(call, nullptr);
    else
        kv_transact(&call->sending,
                    &(struct transaction){.read = key.text, .type = &cluster__chunk__descriptor},
                    deliver, call);
}

/* Without a slot, nobody waits to hear whether this was the first. An outcome that rests on
 * `news` is written only while that stands, since this node's copy may be behind. */
static void propose(struct call *call, struct task **slot, const Cluster__Outcome *outcome,
                    const struct entry *news) {
    struct key key = key_of(call, "outcome");
    struct key oldest = key_at(call, 0, "outcome");
    struct key newest = key_of(call, "");
    struct transaction proposing = {
        .guards = {{.key = key.text, .revision = 0}},
        .changes = {{.key = key.text, .value = &outcome->base, .lease = (int64_t)call->span->id}},
        .read = key.text,
        .type = &cluster__outcome__descriptor};
    if (news)
        proposing.guards[1] = (struct guard){.key = news->key, .revision = news->revision};
    if (outcome->code == SEEDD_OK)
        proposing.changes[1] = (struct change){.key = oldest.text, .until = newest.text};
    kv_transact(slot, &proposing, slot ? on_outcome : nullptr, call);
}

static void propose_failure(struct call *call, struct task **slot, uint32_t code,
                            const char *message, const struct entry *news) {
    Cluster__Outcome outcome = CLUSTER__OUTCOME__INIT;
    outcome.code = code;
    outcome.message = (char *)message;
    propose(call, slot, &outcome, news);
}

static void mark_present(bool *present, int32_t size, const Cluster__Piece *piece) {
    for (int32_t at = piece->position; at >= 0 && at < size && at - piece->position < piece->count;
         at++)
        present[at] = true;
}

/* Succeeds if every rank has come, and it is only their bytes that are slow. */
static seedd_status name_late(const struct call *call, const struct snapshot *arrivals) {
    bool *present = calloc(call->size, sizeof *present);
    int32_t *late = calloc(call->size, sizeof *late);
    size_t count = 0;
    for (size_t at = 0; present && at < arrivals->count; at++) {
        const Cluster__Arrival *arrival = arrivals->entries[at].value;
        for (size_t next = 0; next < arrival->n_pieces; next++)
            mark_present(present, call->size, arrival->pieces[next]);
    }
    for (size_t at = 0; present && at < call->own.count; at++)
        mark_present(present, call->size, &call->own.list[at].piece);
    for (int32_t at = 0; present && late && at < call->size; at++) {
        if (!present[at])
            late[count++] =
                plan_group_member(call->span->run->record->plan, call->axes, call->leader, at);
    }
    seedd_status status = count ? verdict_on_late(late, count, call->purpose) : SEEDD_OK;
    free(late);
    free(present);
    return status;
}

static seedd_status judge(struct call *call, const struct snapshot *arrivals) {
    int64_t positions = 0;
    for (size_t at = 0; at < arrivals->count; at++) {
        const Cluster__Arrival *arrival = arrivals->entries[at].value;
        TRY(verdict_on_purpose(arrival->opener, arrival->purpose, call->opener->number,
                               call->purpose));
        for (size_t next = 0; arrival->whole && next < arrival->n_pieces; next++)
            positions += arrival->pieces[next]->count;
    }
    if (positions < call->size)
        return call->deadline_passed ? name_late(call, arrivals) : SEEDD_OK;
    Cluster__Outcome outcome = CLUSTER__OUTCOME__INIT;
    struct pieces all = {};
    seedd_status status = pieces_add_arrivals(&all, arrivals);
    if (status == SEEDD_OK)
        status = pieces_check_size(&all, call->purpose);
    if (status == SEEDD_OK)
        status = pieces_merge(&all, &outcome.pieces, &outcome.n_pieces);
    if (status == SEEDD_OK)
        propose(call, &call->judging, &outcome, nullptr);
    free(outcome.pieces);
    free(all.list);
    return status;
}

static void on_arrivals(void *context, const struct snapshot *arrivals) {
    struct call *call = context;
    seedd_status status = call->decided ? SEEDD_OK : judge(call, arrivals);
    if (status != SEEDD_OK)
        propose_failure(call, &call->judging, status, seedd_error_message(), nullptr);
}

static void send_own(void *context);

static void on_sent(void *call, const struct snapshot *snapshot) {
    (void)snapshot;
    send_own(call);
}

/* Sends the next chunks, and with the last of them the arrival. */
static void send_own(void *context) {
    struct call *call = context;
    Cluster__Arrival arrival = CLUSTER__ARRIVAL__INIT;
    arrival.purpose = call->purpose;
    arrival.opener = call->opener->number;
    arrival.whole = call->own.count == (size_t)call->local_count;
    struct key key = key_of(call, arrival.whole ? "arrivals/whole/" : "arrivals/partial/");
    key_append(&key, "%07d", call->span->first);
    int64_t lease = (int64_t)call->span->id;
    struct transaction sending = {};
    struct batch batch = {};
    struct key folder = key_of(call, "chunks/");
    bool last = !arrival.whole || pieces_next_batch(&call->own, &call->upload, folder.text, &batch);
    for (size_t at = 0; at < batch.count; at++)
        sending.changes[at] = (struct change){.key = batch.keys[at],
                                              .value = &batch.chunks[at].base,
                                              .lease = lease,
                                              .if_absent = true};
    if (last && pieces_merge(&call->own, &arrival.pieces, &arrival.n_pieces) == SEEDD_OK)
        sending.changes[batch.count] =
            (struct change){.key = key.text, .value = &arrival.base, .lease = lease};
    kv_transact(&call->sending, &sending, last ? nullptr : on_sent, call);
    free(arrival.pieces);
}

seedd_status call_arrive(struct call *call, int32_t position, const struct part *part) {
    TRY(pieces_add_part(&call->own, position, part));
    if (call->own.count == (size_t)call->local_count) {
        TRY(pieces_check_size(&call->own, call->purpose));
        send_own(call);
    } else if (call->own.count == 1 || !call->sending) {
        kv_after(&call->sending, PROGRESS_MS, send_own, call);
    }
    return SEEDD_OK;
}

static void check_peers(struct call *call) {
    const struct entry *news = nullptr;
    seedd_status status = span_check_group(call->opener, call->axes, true, &news);
    /* A rank may have left because the call has succeeded; the outcome's guard knows. */
    if (status != SEEDD_OK && !call->decided && !call->judging)
        propose_failure(call, &call->blaming, status, seedd_error_message(), news);
}

void calls_on_news(struct span *span) {
    struct call *call;
    LIST_FOREACH(call, &span->calls, of_span) {
        check_peers(call);
    }
}

seedd_status call_open(struct rank *opener, const Wire__Gather *gather, int32_t local_count,
                       struct call **result) {
    struct call *call;
    TRY(span_allocate_charged(opener->run->user, sizeof *call, (void **)&call));
    const Wire__Plan *plan = opener->run->record->plan;
    *call = (struct call){.span = opener->run->span,
                          .opener = opener,
                          .meeting = opener->waiting_in,
                          .axes = gather->axes,
                          .size = plan_group_size(plan, gather->axes),
                          .leader = plan_group_member(plan, gather->axes, opener->number, 0),
                          .local_count = local_count,
                          .serial = gather->serial};
    memcpy(call->purpose, gather->purpose, strlen(gather->purpose) + 1);
    LIST_INSERT_HEAD(&call->span->calls, call, of_span);
    struct key key = key_of(call, "outcome");
    kv_mirror(&call->outcome_mirror, key.text, &cluster__outcome__descriptor, on_outcome, call);
    key = key_of(call, "arrivals/whole/");
    if (run_find_rank(opener->run, call->leader))
        kv_mirror(&call->arrivals_mirror, key.text, &cluster__arrival__descriptor, on_arrivals,
                  call);
    check_peers(call);
    *result = call;
    return SEEDD_OK;
}

static void give_up(void *context) {
    struct call *call = context;
    gather_conclude(call->meeting, kv_blame(call->purpose), nullptr);
}

void call_hurry(struct call *call) {
    if (call->deadline_passed)
        return;
    call->deadline_passed = true;
    /* It now sees too little to name who is late. */
    kv_cancel(&call->arrivals_mirror);
    kv_after(&call->grace, KV_GRACE_MS, give_up, call);
    struct key key = key_of(call, "arrivals/");
    if (!call->judging)
        kv_mirror(&call->arrivals_mirror, key.text, &cluster__arrival__descriptor, on_arrivals,
                  call);
}

void call_close(struct call *call, const Wire__Reply *failure) {
    if (failure && !call->decided)
        propose_failure(call, nullptr, failure->code, failure->message, nullptr);
    struct task **tasks[] = {&call->sending, &call->outcome_mirror, &call->arrivals_mirror,
                             &call->judging, &call->blaming,        &call->grace};
    for (size_t at = 0; at < sizeof tasks / sizeof *tasks; at++)
        kv_cancel(tasks[at]);
    LIST_REMOVE(call, of_span);
    message_free(call->outcome);
    free(call->own.list);
    span_free_charged(call->span->run->user, call);
}
