#include "daemon/server/loans.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "daemon/jobs/peer.h"
#include "proto/error.h"
#include "proto/limits.h"

struct loan {
    LIST_ENTRY(loan) all;
    struct user *user;
    uint64_t bytes;
    int watch;
};

static LIST_HEAD(, loan) loans;
static int watcher = -1;

static void settle(int watch) {
    struct loan *loan;
    LIST_FOREACH(loan, &loans, all) {
        if (loan->watch == watch) {
            user_refund(loan->user, RESOURCE_QUEUED_BYTES, loan->bytes);
            user_release(loan->user);
            LIST_REMOVE(loan, all);
            free(loan);
            return;
        }
    }
}

void loans_collect(void) {
    struct inotify_event event;
    while (!LIST_EMPTY(&loans) && read(watcher, &event, sizeof event) == sizeof event)
        settle(event.wd);
}

static seedd_status watch(int memfd, struct loan *loan) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", memfd);
    if (watcher < 0)
        watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    if (watcher < 0 || (loan->watch = inotify_add_watch(watcher, path, IN_DELETE_SELF)) < 0)
        return FAIL(SEEDD_ERROR_LIMIT, "the daemon cannot watch another result: %s",
                    strerror(errno));
    return user_find(loan->user->uid, &loan->user);
}

seedd_status peer_lend_memory(struct user *user, int memfd, uint64_t bytes) {
    /* The daemon's own user can harm nobody else, and may have no inotify instance to spare. */
    if (user->uid == geteuid())
        return SEEDD_OK;
    /* Watches are scarce too, so even a small block takes its share of the limit. */
    uint64_t least = config.user_limits[RESOURCE_QUEUED_BYTES] / LIMIT_USER_LENT_BLOCKS;
    struct loan terms = {.user = user, .bytes = bytes > least ? bytes : least};
    TRY(user_charge(user, RESOURCE_QUEUED_BYTES, terms.bytes));
    struct loan *loan = malloc(sizeof *loan);
    seedd_status status = loan ? watch(memfd, &terms)
                               : FAIL(SEEDD_ERROR_LIMIT, "the daemon has no memory for a result");
    if (status != SEEDD_OK) {
        free(loan);
        user_refund(user, RESOURCE_QUEUED_BYTES, terms.bytes);
        return status;
    }
    *loan = terms;
    LIST_INSERT_HEAD(&loans, loan, all);
    return SEEDD_OK;
}
