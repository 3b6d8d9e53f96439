/* A mark moves only by a transaction that is guarded by the revision at which it was read. If the
 * reply is lost, the second try finds the mark moved and takes the next block: a gap, but never a
 * block twice. */
#include "daemon/cluster/marks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/latest.h"
#include "daemon/cluster/recall.h"
#include "daemon/cluster/span.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/text.h"

struct trip {
    struct mark_call *call;
    struct task *request, *deadline, *hold;
    uint64_t lease;   /* of its recall; 0 until it needs one */
    int64_t asked_at; /* the revision at which a forget read the latest run */
    size_t raised;    /* how many of the call's marks are high enough */
};

static struct mark_call *end(struct trip *trip) {
    struct mark_call *call = trip->call;
    kv_cancel(&trip->request);
    kv_cancel(&trip->deadline);
    kv_cancel(&trip->hold);
    free(trip);
    return call;
}

static void finish(struct trip *trip, seedd_status status) {
    struct mark_call *call = end(trip);
    call->done(call, status);
}

static void give_up(void *context) {
    struct trip *trip = context;
    struct text what = {};
    text_append(&what, "leasing for job \"%s\"", trip->call->job);
    finish(trip, kv_blame(what.bytes));
}

typedef void trip_sender(struct trip *trip, struct transaction *transaction, kv_reader *done);

static void send_request(struct trip *trip, struct transaction *transaction, kv_reader *done) {
    kv_transact(&trip->request, transaction, done, trip);
}

/* Adds a recall of the job's blocks to a transaction of two changes. */
static void send_with_recall(struct trip *trip, struct transaction *transaction, kv_reader *done) {
    if (!trip->lease) {
        if (span_draw_id(&trip->lease) != SEEDD_OK) {
            finish(trip, SEEDD_ERROR_SYSTEM);
            return;
        }
        kv_hold(&trip->hold, (int64_t)trip->lease, config.etcd.keep_seconds, nullptr, nullptr);
    }
    static const Wire__Empty empty = WIRE__EMPTY__INIT;
    struct key key = recall_key(trip->call->uid, trip->call->job);
    transaction->changes[2] =
        (struct change){.key = key.text, .value = &empty.base, .lease = (int64_t)trip->lease};
    send_request(trip, transaction, done);
}

static void restart_clock(struct trip *trip) {
    kv_after(&trip->deadline, config.etcd.lost_seconds * 1000, give_up, trip);
}

static void begin(struct mark_call *call, struct transaction *transaction, kv_reader *done) {
    struct trip *trip = calloc(1, sizeof *trip);
    if (!trip) {
        call->done(call, FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a lease"));
        return;
    }
    trip->call = call;
    restart_clock(trip);
    send_request(trip, transaction, done);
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
static seedd_status check_sound(const struct trip *trip, const struct snapshot *marks) {
    if (marks->damaged)
        return FAIL(SEEDD_ERROR_STORAGE, "etcd holds a damaged lease mark of job \"%s\"",
                    trip->call->job);
    return SEEDD_OK;
}

/* Moves the mark that was `read`. With its first mark, the job's latest run stops expiring. */
static void send_move(struct trip *trip, const struct snapshot *read, const Wire__Mark *mark,
                      trip_sender *send, kv_reader *done) {
    struct key key = mark_key(trip->call, mark->lease);
    struct latest_keys latest = latest_keys(trip->call->uid, trip->call->job);
    struct transaction moving = {
        .guards = {{.key = key.text, .revision = read->count ? read->entries[0].revision : 0}},
        .changes = {{.key = key.text, .value = &mark->base},
                    {.key = latest.record.text, .keep = true}},
        .read = key.text,
        .type = &wire__mark__descriptor};
    send(trip, &moving, done);
}

static void on_reserved(void *context, const struct snapshot *read);

static void take_block(struct trip *trip, const struct snapshot *read) {
    struct mark_call *call = trip->call;
    const Wire__Mark *old = snapshot_first(read);
    seedd_status status = check_sound(trip, read);
    if (status == SEEDD_OK)
        status = mark_call_place(call, old ? old->end : 0);
    if (status != SEEDD_OK) {
        finish(trip, status);
        return;
    }
    Wire__Mark mark = WIRE__MARK__INIT;
    mark.lease = (char *)call->lease;
    mark.end = call->end;
    send_move(trip, read, &mark, send_request, on_reserved);
}

static void on_reserved(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    if (read->applied)
        finish(trip, recall_follow(trip->call, read->revision));
    else
        take_block(trip, read);
}

static seedd_status check_name_count(const struct trip *trip, int64_t count) {
    if (count > LIMIT_LEASE_NAMES)
        return FAIL(SEEDD_ERROR_LIMIT, "job \"%s\" can have at most %d lease names for a seed",
                    trip->call->job, LIMIT_LEASE_NAMES);
    return SEEDD_OK;
}

static void on_names_counted(void *trip, const struct snapshot *names) {
    seedd_status status = check_name_count(trip, names->total + 1);
    if (status == SEEDD_OK)
        take_block(trip, &(struct snapshot){});
    else
        finish(trip, status);
}

static void on_mark(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    if (read->total) {
        take_block(trip, read);
        return;
    }
    struct key names = mark_key(trip->call, "");
    send_request(trip, &(struct transaction){.read = names.text, .count_only = true},
                 on_names_counted);
}

static void reserve(struct mark_call *call) {
    begin_reading(call, call->lease, on_mark);
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(Wire__Mark *const *)left)->lease, (*(Wire__Mark *const *)right)->lease);
}

static seedd_status list_marks(const struct trip *trip, const struct snapshot *read) {
    TRY(check_sound(trip, read));
    TRY(check_name_count(trip, read->total));
    Wire__Marks marks = WIRE__MARKS__INIT;
    if (!(marks.marks = calloc(read->count + 1, sizeof(Wire__Mark *))))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list lease marks");
    for (; marks.n_marks < read->count; marks.n_marks++)
        marks.marks[marks.n_marks] = read->entries[marks.n_marks].value;
    qsort(marks.marks, marks.n_marks, sizeof(Wire__Mark *), by_name);
    trip->call->marks = message_copy(&marks.base);
    free(marks.marks);
    return trip->call->marks ? SEEDD_OK : SEEDD_ERROR_MEMORY;
}

static void on_marks(void *trip, const struct snapshot *read) {
    finish(trip, list_marks(trip, read));
}

static void read_marks(struct mark_call *call) {
    begin_reading(call, "", on_marks);
}

/* Every transaction of a raise reads the mark that is next in turn. */
static void on_raising(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    const Wire__Marks *wanted = trip->call->marks;
    const Wire__Mark *old = snapshot_first(read);
    bool is_high = (old ? old->end : 0) >= wanted->marks[trip->raised]->end;
    seedd_status status = check_sound(trip, read);
    if (status != SEEDD_OK || (is_high && ++trip->raised == wanted->n_marks)) {
        finish(trip, status);
        return;
    }
    const Wire__Mark *mark = wanted->marks[trip->raised];
    if (!is_high) {
        send_move(trip, read, mark, send_with_recall, on_raising);
        return;
    }
    struct key key = mark_key(trip->call, mark->lease);
    restart_clock(trip);
    send_request(trip, &(struct transaction){.read = key.text, .type = &wire__mark__descriptor},
                 on_raising);
}

static void raise_marks(struct mark_call *call) {
    if (call->marks->n_marks == 0)
        call->done(call, SEEDD_OK);
    else
        begin_reading(call, call->marks->marks[0]->lease, on_raising);
}

static void on_forgotten(void *trip, const struct snapshot *read) {
    const struct mark_call *call = ((struct trip *)trip)->call;
    finish(trip, read->applied
                     ? SEEDD_OK
                     : FAIL(SEEDD_ERROR_STATE, "job \"%s\" is still taking leases", call->job));
}

static void on_live_nodes(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    if (read->count) {
        finish(trip, FAIL(SEEDD_ERROR_STATE, "job \"%s\" is running on another node: end it first",
                          trip->call->job));
        return;
    }
    struct latest_keys keys = latest_keys(trip->call->uid, trip->call->job);
    /* The guards keep a try that arrives late from dropping what is newer than the request. */
    struct transaction forgetting = {
        .guards = {{.key = keys.marks.text, .revision = read->revision},
                   {.key = keys.record.text, .revision = trip->asked_at, .or_older = true}},
        .changes = {{.key = keys.marks.text}, {.key = keys.record.text}}};
    send_with_recall(trip, &forgetting, on_forgotten);
}

static void on_forgetting(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    const Wire__Run *latest = snapshot_first(read);
    trip->asked_at = read->revision;
    struct key key =
        key_in_run(trip->call->uid, latest && latest->span ? latest->span->id : 0, "nodes/");
    send_request(trip,
                 &(struct transaction){.read = key.text, .type = &cluster__entrant__descriptor},
                 on_live_nodes);
}

static void begin_at_latest(struct mark_call *call, kv_reader *done) {
    struct key key = latest_keys(call->uid, call->job).record;
    begin(call, &(struct transaction){.read = key.text, .type = &wire__run__descriptor}, done);
}

static void forget(struct mark_call *call) {
    begin_at_latest(call, on_forgetting);
}

/* This node's history is no help: another node may have had a later run. */
static void on_latest(void *context, const struct snapshot *read) {
    struct trip *trip = context;
    struct mark_call *call = trip->call;
    const Wire__Run *latest = latest_choose(call->uid, call->job, snapshot_first(read),
                                            span_find_live(call->uid, call->job));
    if (!latest) {
        finish(trip, FAIL(SEEDD_ERROR_NOT_FOUND,
                          "etcd knows no run of job \"%s\", so there is no seed to lease from: "
                          "start the job first",
                          call->job));
        return;
    }
    call->seed = latest->plan->seed;
    finish(trip, recall_follow(call, read->revision));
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
