#include "daemon/jobs/archive.h"

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/jobs/history.h"
#include "daemon/jobs/trace.h"
#include "daemon/log.h"

enum {
    FINISH_SECONDS = 20
};

struct leftover {
    TAILQ_ENTRY(leftover) queue;
    struct user *user;
    uint64_t run_number;
    uint64_t part;
    struct rank rank;
};

static TAILQ_HEAD(, leftover) leftovers = TAILQ_HEAD_INITIALIZER(leftovers);

/* Says whether there is another. */
static bool store_piece(struct leftover *leftover) {
    const Wire__Trace *trace = rank_trace(&leftover->rank, leftover->part);
    leftover->part = trace->next_part;
    if (history_save_trace(leftover->run_number, trace) == SEEDD_OK)
        return leftover->part != 0;
    log_line("the trace of rank %d of run %ju is incomplete: %s", leftover->rank.number,
             (uintmax_t)leftover->run_number, seedd_error_message());
    return false;
}

static void release_page(const struct leftover *leftover) {
    close(leftover->rank.page);
    user_refund(leftover->user, RESOURCE_DESCRIPTORS, 1);
}

static void finish(struct leftover *leftover) {
    TAILQ_REMOVE(&leftovers, leftover, queue);
    release_page(leftover);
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
    return leftover ? &leftover->rank : NULL;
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
    struct leftover *rest = store_piece(&first) ? malloc(sizeof *rest) : NULL;
    if (rest && user_find(first.user->uid, &first.user) == SEEDD_OK) {
        *rest = first;
        TAILQ_INSERT_TAIL(&leftovers, rest, queue);
        archive_schedule();
        return;
    }
    free(rest);
    release_page(&first);
}

bool archive_continue(void) {
    struct leftover *leftover = TAILQ_FIRST(&leftovers);
    if (!leftover)
        return false;
    if (store_piece(leftover)) {
        TAILQ_REMOVE(&leftovers, leftover, queue);
        TAILQ_INSERT_TAIL(&leftovers, leftover, queue);
    } else {
        finish(leftover);
    }
    return !TAILQ_EMPTY(&leftovers);
}

void archive_finish(void) {
    time_t deadline = time(NULL) + FINISH_SECONDS;
    while (archive_continue() && time(NULL) < deadline)
        continue;
    while (!TAILQ_EMPTY(&leftovers))
        finish(TAILQ_FIRST(&leftovers));
}
