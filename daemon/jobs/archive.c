#include "daemon/jobs/archive.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/jobs/history.h"
#include "daemon/jobs/offsets.h"
#include "daemon/jobs/trace.h"
#include "daemon/log.h"

enum {
    FINISH_SECONDS = 20
};

struct leftover {
    TAILQ_ENTRY(leftover) queue;
    struct user *user;
    uint64_t run_number;
    struct offsets_progress offsets;
    uint64_t part; /* of the trace; 0 once that is stored */
    struct rank rank;
};

static TAILQ_HEAD(, leftover) leftovers = TAILQ_HEAD_INITIALIZER(leftovers);

static void log_failure(const struct leftover *leftover, const char *what) {
    log_line("cannot keep the %s of rank %d of run %ju: %s", what, leftover->rank.number,
             (uintmax_t)leftover->run_number, seedd_error_message());
}

static void store_offsets_piece(struct leftover *leftover) {
    if (offsets_keep_piece(leftover->run_number, &leftover->rank, &leftover->offsets) != SEEDD_OK)
        log_failure(leftover, "offsets");
}

static void store_trace_piece(struct leftover *leftover) {
    const Wire__Trace *trace = rank_trace(&leftover->rank, leftover->part);
    leftover->part = trace->next_part;
    if (history_save_trace(leftover->run_number, trace) == SEEDD_OK)
        return;
    log_failure(leftover, "whole trace");
    leftover->part = 0;
}

static bool is_stored(const struct leftover *leftover) {
    return leftover->offsets.done && leftover->part == 0;
}

static void release(const struct leftover *leftover) {
    free(leftover->offsets.packed);
    close(leftover->rank.page);
    user_refund(leftover->user, RESOURCE_DESCRIPTORS, 1);
}

static void finish(struct leftover *leftover) {
    TAILQ_REMOVE(&leftovers, leftover, queue);
    release(leftover);
    user_release(leftover->user);
    free(leftover);
}

static struct leftover *find(uint64_t run_number, int32_t rank) {
    struct leftover *leftover;
    TAILQ_FOREACH(leftover, &leftovers, queue) {
        if (leftover->run_number == run_number && leftover->rank.number == rank)
            break;
    }
    return leftover;
}

const struct rank *archive_find(uint64_t run_number, int32_t rank) {
    const struct leftover *leftover = find(run_number, rank);
    return leftover ? &leftover->rank : nullptr;
}

void archive_settle_offsets(uint64_t run_number, int32_t rank) {
    struct leftover *leftover = find(run_number, rank);
    while (leftover && !leftover->offsets.done)
        store_offsets_piece(leftover);
}

void archive_rank(struct rank *rank) {
    struct leftover first = {.user = rank->run->user,
                             .run_number = rank->run->record->number,
                             .rank = {.number = rank->number,
                                      .state = rank->state,
                                      .replaced = rank->replaced,
                                      .page = rank->page}};
    rank->page = -1;
    struct leftover *replaced = find(first.run_number, rank->number);
    if (replaced)
        finish(replaced);
    store_offsets_piece(&first);
    store_trace_piece(&first);
    struct leftover *rest = is_stored(&first) ? nullptr : malloc(sizeof *rest);
    if (rest && user_find(first.user->uid, &first.user) == SEEDD_OK) {
        *rest = first;
        TAILQ_INSERT_TAIL(&leftovers, rest, queue);
        archive_schedule();
        return;
    }
    free(rest);
    release(&first);
}

bool archive_continue(void) {
    struct leftover *leftover = TAILQ_FIRST(&leftovers);
    if (!leftover)
        return false;
    if (!leftover->offsets.done) {
        /* It stays first, so that only one rank's offsets pile up in memory. */
        store_offsets_piece(leftover);
    } else if (leftover->part != 0) {
        store_trace_piece(leftover);
        TAILQ_REMOVE(&leftovers, leftover, queue);
        TAILQ_INSERT_TAIL(&leftovers, leftover, queue);
    } else {
        finish(leftover);
    }
    return !TAILQ_EMPTY(&leftovers);
}

void archive_finish(void) {
    time_t deadline = time(nullptr) + FINISH_SECONDS;
    while (archive_continue() && time(nullptr) < deadline)
        continue;
    while (!TAILQ_EMPTY(&leftovers))
        finish(TAILQ_FIRST(&leftovers));
}
