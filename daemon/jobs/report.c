#include "daemon/jobs/report.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/jobs/gather.h"
#include "daemon/jobs/history.h"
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
    const struct run *live; /* the run being shown, if it is in memory */
    struct list runs, ranks, waits;
    int32_t next_rank;
};

static void report_release(struct report *report) {
    list_release(&report->runs);
    list_release(&report->ranks);
    list_release(&report->waits);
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
    peer_reply(peer, REPLY(STATUS, status, &status), NULL);
    return SEEDD_OK;
}

/* Corrects what history says of a run. Returns the run if it is in memory. */
static const struct run *update_record(const struct user *user, Wire__Run *record) {
    const struct run *run = NULL;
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
        peer_reply(peer, REPLY(JOBS, jobs, &jobs), NULL);
    }
    report_release(&report);
    return status;
}

static seedd_status add_rank(struct report *report, Wire__Rank *record, bool *more) {
    TRY(list_add(&report->ranks, record));
    *more = report->ranks.packed_bytes < SHOW_PIECE_BYTES;
    report->next_rank = *more ? 0 : record->rank + 1;
    return SEEDD_OK;
}

static seedd_status add_live_rank(struct report *report, const struct rank *rank, bool *more) {
    Wire__Rank record = rank_describe(rank);
    return add_rank(report, message_copy(&record.base), more);
}

static seedd_status add_stored_rank(void *stored, void *context, bool *more) {
    struct report *report = context;
    Wire__Rank *record = stored;
    const struct rank *rank = report->live ? run_find_rank(report->live, record->rank) : NULL;
    if (rank && rank->peer) {
        message_free(record);
        return add_live_rank(report, rank, more);
    }
    if (rank)
        record->state = rank->state;
    else if (record->state == WIRE__RANK_STATE__RANK_RUNNING)
        record->state = WIRE__RANK_STATE__RANK_UNKNOWN;
    return add_rank(report, record, more);
}

static seedd_status add_wait(const Wire__Wait *wait, void *context) {
    return list_add(&((struct report *)context)->waits, message_copy(&wait->base));
}

static seedd_status show_joining(struct report *report, const struct run *run, int32_t first) {
    TRY(list_add(&report->runs, message_copy(&run->record->base)));
    bool more = true;
    for (size_t at = run_lower_bound(run, first); more && at < run->rank_count; at++)
        TRY(add_live_rank(report, run->ranks[at], &more));
    return SEEDD_OK;
}

static seedd_status collect(struct report *report, const Wire__Show *show) {
    TRY(name_check(show->name, "job"));
    const struct run *run;
    LIST_FOREACH(run, &report->user->runs, of_user) {
        if (show->number == 0 && run->record->state == WIRE__RUN_STATE__RUN_JOINING &&
            strcmp(run->record->plan->name, show->name) == 0)
            return show_joining(report, run, show->first_rank);
    }
    Wire__Run *record;
    TRY(history_find_name(report->user->uid, show->name, show->number, &record));
    if (!record)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "you have no %s \"%s\" on this node",
                    show->number ? "such run of job" : "job", show->name);
    TRY(list_add(&report->runs, record));
    report->live = update_record(report->user, record);
    if (report->live && show->first_rank == 0)
        TRY(gather_visit_waits(report->live, add_wait, report));
    return history_visit_ranks(record->number, show->first_rank, add_stored_rank, report);
}

seedd_status report_show(struct peer *peer, const Wire__Show *show) {
    struct report report = {.user = peer->user};
    seedd_status status = collect(&report, show);
    if (status == SEEDD_OK) {
        Wire__Shown shown = WIRE__SHOWN__INIT;
        shown.run = report.runs.items[0];
        shown.ranks = (Wire__Rank **)report.ranks.items;
        shown.n_ranks = report.ranks.count;
        shown.waits = (Wire__Wait **)report.waits.items;
        shown.n_waits = report.waits.count;
        shown.next_rank = report.next_rank;
        peer_reply(peer, REPLY(SHOWN, shown, &shown), NULL);
    }
    report_release(&report);
    return status;
}
