#include "daemon/jobs/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/jobs/archive.h"
#include "daemon/jobs/gather.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/trace.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/message.h"
#include "proto/name.h"

enum {
    /* A large job is shown in pieces, between which others are served. */
    SHOW_PIECE_BYTES = 64 << 10
};

/* Messages that it owns. */
struct list {
    void **items;
    size_t count, capacity;
    size_t packed_bytes;
};

/* Takes over `item`, which is NULL if making it failed. */
static seedd_status list_add(struct list *list, void *item) {
    if (item && list->count == list->capacity) {
        void **items = reallocarray(list->items, 2 * list->capacity + 8, sizeof(void *));
        if (items) {
            list->items = items;
            list->capacity = 2 * list->capacity + 8;
        }
    }
    if (!item || list->count == list->capacity) {
        message_free(item);
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for the report");
    }
    list->items[list->count++] = item;
    list->packed_bytes += protobuf_c_message_get_packed_size(item);
    return SEEDD_OK;
}

static void list_release(struct list *list) {
    for (size_t at = 0; at < list->count; at++)
        message_free(list->items[at]);
    free(list->items);
}

struct report {
    struct user *user;
    const Wire__Show *asked;
    const struct run *live; /* the run being shown, if it is in memory */
    struct list runs, ranks, waits, traces;
    size_t stored_bytes; /* read from history, whether or not they are sent */
    int32_t next_rank;
    uint64_t next_part;
};

static void report_release(struct report *report) {
    list_release(&report->runs);
    list_release(&report->ranks);
    list_release(&report->waits);
    list_release(&report->traces);
}

seedd_status report_status(struct peer *peer) {
    Wire__Status status = WIRE__STATUS__INIT;
    status.version = SEEDD_VERSION;
    status.node = (char *)config.node;
    status.pid = getpid();
    status.started = config.started;
    status.jobs = peer->user->held[RESOURCE_JOBS];
    status.connections = peer->user->held[RESOURCE_CONNECTIONS];
    status.descriptors = peer->user->held[RESOURCE_DESCRIPTORS];
    status.queued_bytes = peer->user->held[RESOURCE_QUEUED_BYTES];
    peer_reply(peer, REPLY(STATUS, status, &status), nullptr);
    return SEEDD_OK;
}

/* Corrects what history says of a run. Returns the run if it is in memory. */
static const struct run *update_record(const struct user *user, Wire__Run *record) {
    const struct run *run = nullptr;
    if (record->state == WIRE__RUN_STATE__RUN_RUNNING) {
        LIST_FOREACH(run, &user->runs, of_user) {
            if (run->record->number == record->number)
                break;
        }
        if (!run)
            record->state = WIRE__RUN_STATE__RUN_UNKNOWN;
    }
    record->present = run ? run->record->present : 0;
    return run;
}

static seedd_status add_stored_run(void *record, void *context, bool *more) {
    struct report *report = context;
    update_record(report->user, record);
    *more = report->runs.packed_bytes < LIMIT_REPLY_BYTES / 2;
    return list_add(&report->runs, record);
}

static seedd_status list_runs(struct report *report) {
    const struct run *run;
    LIST_FOREACH(run, &report->user->runs, of_user) {
        if (run->record->state == WIRE__RUN_STATE__RUN_JOINING)
            TRY(list_add(&report->runs, message_copy(&run->record->base)));
    }
    return history_visit_runs(report->user->uid, add_stored_run, report);
}

seedd_status report_jobs(struct peer *peer) {
    struct report report = {.user = peer->user};
    seedd_status status = list_runs(&report);
    if (status == SEEDD_OK) {
        Wire__Jobs jobs = WIRE__JOBS__INIT;
        jobs.runs = (Wire__Run **)report.runs.items;
        jobs.n_runs = report.runs.count;
        peer_reply(peer, REPLY(JOBS, jobs, &jobs), nullptr);
    }
    report_release(&report);
    return status;
}

static seedd_status add_rank(struct report *report, Wire__Rank *record, bool *more) {
    TRY(list_add(&report->ranks, record));
    *more = report->ranks.packed_bytes + report->stored_bytes < SHOW_PIECE_BYTES;
    report->next_rank = *more ? 0 : record->rank + 1;
    return SEEDD_OK;
}

static seedd_status add_live_rank(struct report *report, const struct rank *rank, bool *more) {
    Wire__Rank record =
        rank_describe_up_to(rank, report->asked->brief ? 0 : LIMIT_REPORTED_STREAMS);
    return add_rank(report, message_copy(&record.base), more);
}

static seedd_status add_stored_rank(void *stored, void *context, bool *more) {
    struct report *report = context;
    Wire__Rank *record = stored;
    const struct rank *rank = report->live ? run_find_rank(report->live, record->rank) : nullptr;
    if (rank && rank->peer) {
        message_free(record);
        return add_live_rank(report, rank, more);
    }
    if (rank)
        record->state = rank->state;
    else if (record->state == WIRE__RANK_STATE__RANK_RUNNING)
        record->state = WIRE__RANK_STATE__RANK_UNKNOWN;
    Wire__Activity *activity = record->activity;
    while (report->asked->brief && activity && activity->n_streams > 0) {
        Wire__Stream *stream = activity->streams[--activity->n_streams];
        report->stored_bytes += protobuf_c_message_get_packed_size(&stream->base);
        message_free(stream);
    }
    return add_rank(report, record, more);
}

static seedd_status add_wait(const Wire__Wait *wait, void *context) {
    return list_add(&((struct report *)context)->waits, message_copy(&wait->base));
}

const struct run *report_find_joining(const struct user *user, const Wire__Show *show) {
    const struct run *run;
    LIST_FOREACH(run, &user->runs, of_user) {
        if (show->number == 0 && run->record->state == WIRE__RUN_STATE__RUN_JOINING &&
            strcmp(run->record->plan->name, show->name) == 0)
            break;
    }
    return run;
}

/* Adds the run that is asked about. A number needs no name. */
static seedd_status add_asked_run(struct report *report, Wire__Run **record) {
    const Wire__Show *show = report->asked;
    if (*show->name || show->number == 0)
        TRY(name_check(show->name, "job"));
    if ((report->live = report_find_joining(report->user, show))) {
        *record = message_copy(&report->live->record->base);
        return list_add(&report->runs, *record);
    }
    TRY(history_find_name(report->user->uid, show->name, show->number, record));
    if (!*record && !*show->name)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "you have no run %ju on this node",
                    (uintmax_t)show->number);
    if (!*record)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "you have no %s \"%s\" on this node",
                    show->number ? "such run of job" : "job", show->name);
    report->live = update_record(report->user, *record);
    return list_add(&report->runs, *record);
}

static seedd_status collect(struct report *report) {
    int32_t first = report->asked->first_rank;
    Wire__Run *record;
    TRY(add_asked_run(report, &record));
    const struct run *run = report->live;
    if (run && record->state == WIRE__RUN_STATE__RUN_JOINING) {
        bool more = true;
        for (size_t at = run_lower_bound(run, first); more && at < run->rank_count; at++)
            TRY(add_live_rank(report, run->ranks[at], &more));
        return SEEDD_OK;
    }
    if (run && first == 0)
        TRY(gather_visit_waits(run, add_wait, report));
    return history_visit_ranks(record->number, first, add_stored_rank, report);
}

static seedd_status show_piece(struct user *user, const Wire__Show *show, Wire__Reply **reply) {
    struct report report = {.user = user, .asked = show};
    seedd_status status = collect(&report);
    if (status == SEEDD_OK) {
        Wire__Shown shown = WIRE__SHOWN__INIT;
        shown.run = report.runs.items[0];
        shown.ranks = (Wire__Rank **)report.ranks.items;
        shown.n_ranks = report.ranks.count;
        shown.waits = (Wire__Wait **)report.waits.items;
        shown.n_waits = report.waits.count;
        shown.next_rank = report.next_rank;
        *reply = message_copy(&REPLY(SHOWN, shown, &shown)->base);
    }
    report_release(&report);
    return status;
}

/* `*trace` is NULL if nothing is known of that part. */
static seedd_status find_trace(const struct report *report, int32_t number, uint64_t part,
                               Wire__Trace **trace) {
    const Wire__Run *record = report->runs.items[0];
    const struct rank *rank = report->live ? run_find_rank(report->live, number) : nullptr;
    if (!rank || rank->page < 0)
        rank = archive_find(record->number, number);
    if (!rank)
        return history_find_trace(record->number, number, part, trace);
    *trace = message_copy(&rank_trace(rank, part)->base);
    return *trace ? SEEDD_OK : SEEDD_ERROR_MEMORY;
}

static seedd_status add_trace(void *stored, void *context, bool *more) {
    struct report *report = context;
    int32_t rank = ((Wire__Rank *)stored)->rank;
    report->stored_bytes += protobuf_c_message_get_packed_size(stored);
    message_free(stored);
    Wire__Trace *trace;
    TRY(find_trace(report, rank, rank == report->asked->first_rank ? report->asked->first_part : 0,
                   &trace));
    if (trace)
        TRY(list_add(&report->traces, trace));
    report->next_part = trace ? trace->next_part : 0;
    *more = report->next_part == 0 &&
            report->traces.packed_bytes + report->stored_bytes < SHOW_PIECE_BYTES;
    report->next_rank = *more ? 0 : rank + (report->next_part == 0);
    return SEEDD_OK;
}

static seedd_status trace_piece(struct user *user, const Wire__Show *show, Wire__Reply **reply) {
    struct report report = {.user = user, .asked = show};
    Wire__Traced traced = WIRE__TRACED__INIT;
    seedd_status status = add_asked_run(&report, &traced.run);
    if (status == SEEDD_OK)
        status = history_visit_ranks(traced.run->number, show->first_rank, add_trace, &report);
    if (status == SEEDD_OK) {
        traced.traces = (Wire__Trace **)report.traces.items;
        traced.n_traces = report.traces.count;
        traced.more = report.next_rank > 0 || report.next_part > 0;
        traced.next_rank = report.next_rank;
        traced.next_part = report.next_part;
        *reply = message_copy(&REPLY(TRACED, traced, &traced)->base);
    }
    report_release(&report);
    return status;
}

seedd_status report_piece(struct user *user, const Wire__Show *show, bool traces,
                          Wire__Reply **reply) {
    TRY(traces ? trace_piece(user, show, reply) : show_piece(user, show, reply));
    return *reply ? SEEDD_OK : SEEDD_ERROR_MEMORY;
}
