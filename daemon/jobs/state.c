#include "daemon/jobs/state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/jobs/errand.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/offsets.h"
#include "daemon/jobs/pool.h"
#include "daemon/jobs/state_store.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/merger.h"
#include "proto/message.h"
#include "proto/name.h"

static const Wire__Reply success = WIRE__REPLY__INIT;

static seedd_status send_marks(struct errand *errand) {
    errand_reply(errand, REPLY(MARKS, marks, errand->call.marks));
    return SEEDD_OK;
}

seedd_status state_read_marks(struct peer *peer, const Wire__SeededJob *job) {
    TRY(name_check(job->job, "job"));
    struct mark_call call = {.job = job->job, .seed = job->seed};
    return errand_start(peer, mark_store->read, &call, nullptr, send_marks);
}

static void take_back_blocks(const struct mark_call *call) {
    pools_drain(call->uid, call->job);
    leases_recall(call->uid, call->job);
}

static seedd_status on_raised(struct errand *errand) {
    take_back_blocks(&errand->call);
    errand_reply(errand, &success);
    return SEEDD_OK;
}

seedd_status state_raise_marks(struct peer *peer, const Wire__SeededJob *job) {
    TRY(name_check(job->job, "job"));
    Wire__Marks marks = WIRE__MARKS__INIT;
    for (marks.marks = job->marks; marks.n_marks < job->n_marks; marks.n_marks++)
        TRY(name_check(job->marks[marks.n_marks]->lease, "lease"));
    struct mark_call call = {
        .job = job->job, .seed = job->seed, .marks = message_copy(&marks.base)};
    return call.marks ? errand_start(peer, mark_store->raise, &call, nullptr, on_raised)
                      : SEEDD_ERROR_MEMORY;
}

static struct run *find_live(const struct user *user, uint64_t number) {
    struct run *run;
    LIST_FOREACH(run, &user->runs, of_user) {
        if (run->record->number == number)
            break;
    }
    return run;
}

/* The caller frees the record. */
static seedd_status find_by_key(const struct peer *peer, uint64_t key, Wire__Run **record) {
    TRY(history_find_key(peer->user->uid, key, record));
    return *record ? SEEDD_OK
                   : FAIL(SEEDD_ERROR_NOT_FOUND, "the daemon has no record of this run any more");
}

static seedd_status on_seed_noted(struct errand *errand) {
    leases_recall(errand->call.uid, errand->call.job);
    errand_reply(errand, &success);
    return SEEDD_OK;
}

static seedd_status replace_seed(const struct user *user, Wire__Run *record, uint64_t seed) {
    if (record->plan->seed == seed)
        return SEEDD_OK;
    if (record->plan->seed_given)
        return FAIL(SEEDD_ERROR_STATE,
                    "the state was saved with seed %" PRIu64 ", but this run was given %" PRIu64
                    ": join with the saved seed, or with none",
                    seed, record->plan->seed);
    record->plan->seed = seed;
    TRY(store_save_seed(record));
    struct run *live = find_live(user, record->number);
    if (live)
        live->record->plan->seed = seed;
    return SEEDD_OK;
}

seedd_status state_adopt_seed(struct peer *peer, const Wire__Adopt *adopt) {
    Wire__Run *record;
    TRY(find_by_key(peer, adopt->run_key, &record));
    seedd_status status = replace_seed(peer->user, record, adopt->seed);
    struct mark_call call = {.job = record->plan->name,
                             .seed = adopt->seed,
                             .spans_nodes = record->plan->local_size < record->plan->world_size};
    if (status == SEEDD_OK)
        status = errand_start(peer, mark_store->note_seed, &call, nullptr, on_seed_noted);
    message_free(record);
    return status;
}

seedd_status state_inherit(struct peer *peer, const Wire__Resume *rank) {
    Wire__Run *record;
    TRY(find_by_key(peer, rank->run_key, &record));
    Wire__Offsets *offsets;
    seedd_status status = offsets_find(record->number, rank->rank, nullptr, &offsets);
    Wire__Offsets lost = WIRE__OFFSETS__INIT;
    lost.lost = true;
    if (status == SEEDD_OK)
        peer_reply(peer, REPLY(OFFSETS, offsets, offsets ? offsets : &lost), nullptr);
    message_free(offsets);
    message_free(record);
    return status;
}

static seedd_status merge_ranks(const struct user *user, const Wire__Run *record,
                                struct merger *merger) {
    const struct run *live = find_live(user, record->number);
    size_t streams = 0;
    for (int32_t rank = 0; rank < record->plan->world_size; rank++) {
        Wire__Offsets *offsets;
        seedd_status status = offsets_find(record->number, rank,
                                           live ? run_find_rank(live, rank) : nullptr, &offsets);
        if (status == SEEDD_OK)
            status = offsets ? merger_add(merger, rank, offsets, false)
                             : FAIL(SEEDD_ERROR_STATE,
                                    "the offsets of rank %d in run %" PRIu64
                                    " are unknown: the daemon lost sight of it, or could not keep "
                                    "them. The run's seed is %" PRIu64,
                                    rank, record->number, record->plan->seed);
        streams += offsets ? offsets->n_streams : 0;
        message_free(offsets);
        TRY(status);
        if (streams > LIMIT_EXPORTED_STREAMS)
            return FAIL(SEEDD_ERROR_LIMIT,
                        "an export covers at most %d streams over all ranks: save the state from "
                        "within the job",
                        LIMIT_EXPORTED_STREAMS);
    }
    return SEEDD_OK;
}

static seedd_status send_state(struct errand *errand) {
    if (!errand->peer)
        return SEEDD_OK;
    const Wire__Run *record = errand->message;
    Wire__Exported exported = WIRE__EXPORTED__INIT;
    exported.number = record->number;
    exported.seed = record->plan->seed;
    struct merger merger = {.plan = record->plan};
    seedd_status status = merge_ranks(errand->peer->user, record, &merger);
    if (status == SEEDD_OK)
        status = merger_encode(&merger, exported.seed, errand->call.marks, &exported.state.data,
                               &exported.state.len);
    if (status == SEEDD_OK)
        errand_reply(errand, REPLY(EXPORTED, exported, &exported));
    free(exported.state.data);
    merger_release(&merger);
    return status;
}

static seedd_status check_exportable(const Wire__Run *record, const char *job) {
    if (!record)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "you have no such run of job \"%s\"", job);
    if (record->state == WIRE__RUN_STATE__RUN_FAILED)
        return FAIL(SEEDD_ERROR_STATE,
                    "run %" PRIu64 " of job \"%s\" never started: choose another with --run",
                    record->number, job);
    if (record->plan->local_size < record->plan->world_size)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "job \"%s\" spans nodes, and this daemon has only its own ranks' offsets: save "
                    "the state from within the job. The run's seed is %" PRIu64,
                    job, record->plan->seed);
    return SEEDD_OK;
}

seedd_status state_export(struct peer *peer, const Wire__Export *export) {
    TRY(name_check(export->job, "job"));
    Wire__Run *record;
    TRY(history_find_name(peer->user->uid, export->job, export->number, &record));
    seedd_status status = check_exportable(record, export->job);
    if (status != SEEDD_OK) {
        message_free(record);
        return status;
    }
    struct mark_call call = {.job = export->job, .seed = record->plan->seed};
    return errand_start(peer, mark_store->read, &call, record, send_state);
}

static seedd_status on_marks_forgotten(struct errand *errand) {
    take_back_blocks(&errand->call);
    errand_reply(errand, REPLY(FORGOTTEN, forgotten, errand->message));
    return SEEDD_OK;
}

seedd_status state_forget(struct peer *peer, const Wire__Forget *forget) {
    TRY(name_check(forget->job, "job"));
    const struct run *run;
    LIST_FOREACH(run, &peer->user->runs, of_user) {
        if (strcmp(run->record->plan->name, forget->job) == 0)
            return FAIL(SEEDD_ERROR_STATE, "job \"%s\" is running: end it first", forget->job);
    }
    Wire__Forgotten forgotten = WIRE__FORGOTTEN__INIT;
    TRY(store_forget_runs(peer->user->uid, forget->job, &forgotten.runs));
    leases_recall(peer->user->uid, forget->job);
    if (forget->marks) {
        Wire__Forgotten *copy = message_copy(&forgotten.base);
        return copy
                   ? errand_start(peer, mark_store->forget, &(struct mark_call){.job = forget->job},
                                  copy, on_marks_forgotten)
                   : SEEDD_ERROR_MEMORY;
    }
    if (forgotten.runs == 0)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "you have no job \"%s\"", forget->job);
    peer_reply(peer, REPLY(FORGOTTEN, forgotten, &forgotten), nullptr);
    return SEEDD_OK;
}
