#include "daemon/jobs/run.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "daemon/cluster/cluster.h"
#include "daemon/jobs/activity.h"
#include "daemon/jobs/archive.h"
#include "daemon/jobs/gather.h"
#include "daemon/jobs/history.h"
#include "daemon/jobs/state_store.h"
#include "daemon/log.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/page_reader.h"

seedd_status run_create(struct user *user, const Wire__Run *record, struct run **result) {
    TRY(user_charge(user, RESOURCE_JOBS, 1));
    struct run *run = calloc(1, sizeof *run);
    if (!run || !(run->record = message_copy(&record->base))) {
        free(run);
        user_refund(user, RESOURCE_JOBS, 1);
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another job");
    }
    run->user = user;
    run->record->present = 0;
    LIST_INSERT_HEAD(&user->runs, run, of_user);
    *result = run;
    return SEEDD_OK;
}

static void free_rank(struct rank *rank) {
    if (rank->peer) {
        rank->peer->rank = nullptr;
        rank->run->record->present--;
    }
    message_free(rank->plan);
    free(rank);
}

void run_destroy(struct run *run) {
    cluster_release(run);
    for (size_t at = 0; at < run->rank_count; at++)
        free_rank(run->ranks[at]);
    LIST_REMOVE(run, of_user);
    user_refund(run->user, RESOURCE_JOBS, 1);
    message_free(run->record);
    free(run->ranks);
    free(run);
}

size_t run_lower_bound(const struct run *run, int32_t number) {
    size_t low = 0;
    for (size_t high = run->rank_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (run->ranks[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct rank *run_find_rank(const struct run *run, int32_t number) {
    size_t at = run_lower_bound(run, number);
    return at < run->rank_count && run->ranks[at]->number == number ? run->ranks[at] : nullptr;
}

seedd_status run_add_rank(struct run *run, int32_t number, struct rank **rank) {
    if (run->rank_count == run->rank_capacity) {
        size_t capacity = 2 * run->rank_capacity + 8;
        struct rank **ranks = reallocarray(run->ranks, capacity, sizeof(struct rank *));
        if (!ranks)
            return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another rank");
        run->ranks = ranks;
        run->rank_capacity = capacity;
    }
    if (!(*rank = malloc(sizeof **rank)))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another rank");
    **rank = (struct rank){.run = run, .number = number, .page = -1};
    size_t at = run_lower_bound(run, number);
    memmove(run->ranks + at + 1, run->ranks + at, (run->rank_count++ - at) * sizeof(struct rank *));
    run->ranks[at] = *rank;
    return SEEDD_OK;
}

void run_remove_rank(struct rank *rank) {
    struct run *run = rank->run;
    size_t at = run_lower_bound(run, rank->number);
    memmove(run->ranks + at, run->ranks + at + 1, (--run->rank_count - at) * sizeof(struct rank *));
    free_rank(rank);
}

void rank_connect(struct rank *rank, struct peer *peer, Wire__RankState state) {
    rank->peer = peer;
    rank->pid = peer->pid;
    rank->state = state;
    peer->rank = rank;
    rank->run->record->present++;
}

seedd_status rank_attach(struct rank *rank, int *page) {
    TRY(page_check(*page));
    /* From now on only the page is up to date. */
    archive_settle_offsets(rank->run->record->number, rank->number);
    TRY(store_drop_offsets(rank->run->record->number, rank->number));
    /* A rank that returns after a restart may find its page there already. */
    if (rank->page >= 0)
        close(rank->page);
    else
        TRY(user_charge(rank->run->user, RESOURCE_DESCRIPTORS, 1));
    rank->page = *page;
    *page = -1;
    return SEEDD_OK;
}

Wire__Rank rank_describe(const struct rank *rank) {
    return rank_describe_up_to(rank, LIMIT_REPORTED_STREAMS);
}

Wire__Rank rank_describe_up_to(const struct rank *rank, uint32_t streams) {
    Wire__Rank record = WIRE__RANK__INIT;
    record.rank = rank->number;
    record.state = rank->state;
    record.pid = rank->pid;
    record.replaced = rank->replaced;
    record.ticket = rank->ticket;
    if (rank->waiting_in)
        record.waiting_in = (char *)gather_purpose(rank->waiting_in);
    if (rank->page >= 0)
        record.activity = activity_read(rank->page, streams);
    return record;
}

/* A run goes on, or ends, whether or not history can follow it. */
static void log_if_failed(seedd_status status, const struct run *run) {
    if (status != SEEDD_OK)
        log_line("the history of run %ju is incomplete: %s", (uintmax_t)run->record->number,
                 seedd_error_message());
}

static void save_rank(const struct rank *rank) {
    Wire__Rank record = rank_describe(rank);
    log_if_failed(history_save_rank(rank->run->record->number, &record), rank->run);
}

void rank_reconnect(struct rank *rank, struct peer *peer) {
    bool recorded_as_gone = rank->state != WIRE__RANK_STATE__RANK_UNKNOWN;
    rank->replaced |= recorded_as_gone;
    rank_connect(rank, peer, WIRE__RANK_STATE__RANK_RUNNING);
    /* Or the next daemon would take it for dead. */
    if (recorded_as_gone)
        save_rank(rank);
    if (recorded_as_gone)
        cluster_on_rank_change(rank->run);
}

static void end_run(struct run *run) {
    Wire__Run *record = run->record;
    record->state = WIRE__RUN_STATE__RUN_ENDED;
    record->ended = time(nullptr);
    for (size_t at = 0; at < run->rank_count; at++) {
        if (run->ranks[at]->state == WIRE__RANK_STATE__RANK_DEAD)
            record->state = WIRE__RUN_STATE__RUN_ABORTED;
        if (run->ranks[at]->state == WIRE__RANK_STATE__RANK_UNKNOWN) {
            record->state = WIRE__RUN_STATE__RUN_UNKNOWN;
            record->ended = 0;
            break;
        }
    }
    log_if_failed(history_save_run(record), run);
    run_destroy(run);
}

void rank_disconnect(struct rank *rank, Wire__RankState state) {
    struct run *run = rank->run;
    rank->state = state;
    save_rank(rank);
    rank->peer->rank = nullptr;
    rank->peer = nullptr;
    gather_on_rank_gone(rank);
    cluster_on_rank_change(run);
    if (rank->page >= 0)
        archive_rank(rank);
    if (--run->record->present == 0)
        end_run(run);
}
