/* A mark moves only by a transaction that is guarded by the revision at which it was read. If the
 * reply is lost, the second try finds the mark moved and takes the next block: a gap, but never a
 * block twice. */
#include "daemon/cluster/marks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/span.h"
#include "daemon/jobs/history.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/text.h"

struct errand {
    struct mark_call *call;
    struct task *request, *deadline;
    size_t raised; /* how many of the call's marks are high enough */
};

static void finish(struct errand *errand, seedd_status status) {
    struct mark_call *call = errand->call;
    kv_cancel(&errand->request);
    kv_cancel(&errand->deadline);
    free(errand);
    call->done(call, status);
}

static void give_up(void *context) {
    struct errand *errand = context;
    struct text what = {0};
    text_append(&what, "leasing for job \"%s\"", errand->call->job);
    finish(errand, kv_blame(what.bytes));
}

static void send_request(struct errand *errand, const struct transaction *transaction,
                         kv_reader *done) {
    kv_transact(&errand->request, transaction, done, errand);
}

static void restart_clock(struct errand *errand) {
    kv_after(&errand->deadline, config.etcd.lost_seconds * 1000, give_up, errand);
}

static void begin(struct mark_call *call, const struct transaction *transaction, kv_reader *done) {
    struct errand *errand = calloc(1, sizeof *errand);
    if (!errand) {
        call->done(call, FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a lease"));
        return;
    }
    errand->call = call;
    restart_clock(errand);
    send_request(errand, transaction, done);
}

/* With an empty name it is the folder of the seed's marks. */
static struct key mark_key(const struct mark_call *call, const char *lease) {
    struct key key = key_of_job(call->uid, "marks", call->job);
    key_append(&key, "/%016" PRIx64 "/", call->seed);
    key_append_name(&key, lease);
    return key;
}

static void begin_reading(struct mark_call *call, const char *lease, kv_reader *done) {
    struct key key = mark_key(call, lease);
    begin(call, &(struct transaction){.read = key.text, .type = &wire__mark__descriptor}, done);
}

/* Taking it for 0 would hand out its offsets again. */
static seedd_status check_sound(const struct errand *errand, const struct snapshot *marks) {
    if (marks->damaged)
        return FAIL(SEEDD_ERROR_STORAGE, "etcd holds a damaged lease mark of job \"%s\"",
                    errand->call->job);
    return SEEDD_OK;
}

static void on_reserved(void *errand, const struct snapshot *read);

static void on_mark(void *context, const struct snapshot *read) {
    struct errand *errand = context;
    struct mark_call *call = errand->call;
    const Wire__Mark *old = snapshot_first(read);
    seedd_status status = check_sound(errand, read);
    if (status == SEEDD_OK)
        status = mark_call_place(call, old ? old->end : 0);
    if (status != SEEDD_OK) {
        finish(errand, status);
        return;
    }
    Wire__Mark mark = WIRE__MARK__INIT;
    mark.lease = (char *)call->lease;
    mark.end = call->end;
    struct key key = mark_key(call, call->lease);
    struct transaction moving = {.guards = {{key.text, old ? read->entries[0].revision : 0}},
                                 .changes = {{.key = key.text, .value = &mark.base}},
                                 .read = key.text,
                                 .type = &wire__mark__descriptor};
    send_request(errand, &moving, on_reserved);
}

static void on_reserved(void *errand, const struct snapshot *read) {
    if (read->applied)
        finish(errand, SEEDD_OK);
    else
        on_mark(errand, read);
}

static void reserve(struct mark_call *call) {
    begin_reading(call, call->lease, on_mark);
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(Wire__Mark *const *)left)->lease, (*(Wire__Mark *const *)right)->lease);
}

static seedd_status list_marks(const struct errand *errand, const struct snapshot *read) {
    TRY(check_sound(errand, read));
    if (read->count > LIMIT_LEASE_NAMES)
        return FAIL(SEEDD_ERROR_LIMIT, "job \"%s\" has more than %d lease names", errand->call->job,
                    LIMIT_LEASE_NAMES);
    Wire__Marks marks = WIRE__MARKS__INIT;
    if (!(marks.marks = calloc(read->count + 1, sizeof(Wire__Mark *))))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list lease marks");
    for (; marks.n_marks < read->count; marks.n_marks++)
        marks.marks[marks.n_marks] = read->entries[marks.n_marks].value;
    qsort(marks.marks, marks.n_marks, sizeof(Wire__Mark *), by_name);
    errand->call->marks = message_copy(&marks.base);
    free(marks.marks);
    return errand->call->marks ? SEEDD_OK : SEEDD_ERROR_MEMORY;
}

static void on_marks(void *errand, const struct snapshot *read) {
    finish(errand, list_marks(errand, read));
}

static void read_marks(struct mark_call *call) {
    begin_reading(call, "", on_marks);
}

/* Every transaction of a raise reads the mark that is next in turn. */
static void on_raising(void *context, const struct snapshot *read) {
    struct errand *errand = context;
    const Wire__Marks *wanted = errand->call->marks;
    const Wire__Mark *old = snapshot_first(read);
    bool is_high = (old ? old->end : 0) >= wanted->marks[errand->raised]->end;
    seedd_status status = check_sound(errand, read);
    if (status != SEEDD_OK || (is_high && ++errand->raised == wanted->n_marks)) {
        finish(errand, status);
        return;
    }
    const Wire__Mark *mark = wanted->marks[errand->raised];
    struct key key = mark_key(errand->call, mark->lease);
    struct transaction raising = {.read = key.text, .type = &wire__mark__descriptor};
    if (is_high) {
        restart_clock(errand);
    } else {
        raising.guards[0] = (struct guard){key.text, old ? read->entries[0].revision : 0};
        raising.changes[0] = (struct change){.key = key.text, .value = &mark->base};
    }
    send_request(errand, &raising, on_raising);
}

static void raise_marks(struct mark_call *call) {
    if (call->marks->n_marks == 0)
        call->done(call, SEEDD_OK);
    else
        begin_reading(call, call->marks->marks[0]->lease, on_raising);
}

static void on_forgotten(void *errand, const struct snapshot *read) {
    const struct mark_call *call = ((struct errand *)errand)->call;
    finish(errand, read->applied ? SEEDD_OK
                                 : FAIL(SEEDD_ERROR_ARGUMENT, "job \"%s\" is still taking leases",
                                        call->job));
}

/* The guard keeps a try that arrives late from dropping marks that are newer than the request. */
static void on_forgetting(void *context, const struct snapshot *read) {
    struct errand *errand = context;
    struct key key = key_of_job(errand->call->uid, "marks", errand->call->job);
    key_append(&key, "/");
    send_request(errand,
                 &(struct transaction){.guards = {{key.text, read->revision}},
                                       .changes = {{.key = key.text}}},
                 on_forgotten);
}

static void begin_at_latest(struct mark_call *call, kv_reader *done) {
    struct key key = span_latest_key(call->uid, call->job);
    begin(call, &(struct transaction){.read = key.text, .type = &wire__run__descriptor}, done);
}

static void forget(struct mark_call *call) {
    begin_at_latest(call, on_forgetting);
}

/* This node may have a newer run, which the cluster has yet to hear of. */
static void on_latest(void *context, const struct snapshot *read) {
    struct errand *errand = context;
    struct mark_call *call = errand->call;
    const Wire__Run *latest = snapshot_first(read);
    Wire__Run *own = NULL;
    seedd_status status = history_find_name(call->uid, call->job, 0, &own);
    bool is_newer = span_supersedes(latest, own);
    message_free(own);
    if (status != SEEDD_OK || is_newer) {
        call->seed = is_newer ? latest->plan->seed : 0;
        call->spans_nodes = true;
        finish(errand, status);
        return;
    }
    kv_cancel(&errand->deadline);
    free(errand);
    database_marks.find_seed(call);
}

static void find_seed(struct mark_call *call) {
    begin_at_latest(call, on_latest);
}

static void note_seed(struct mark_call *call) {
    span_note_seed(call->uid, call->job, call->seed);
    call->done(call, SEEDD_OK);
}

const struct mark_store cluster_marks = {.cluster_wide = true,
                                         .reserve = reserve,
                                         .read = read_marks,
                                         .raise = raise_marks,
                                         .forget = forget,
                                         .find_seed = find_seed,
                                         .note_seed = note_seed};
