#include "daemon/server/process.h"

#include <poll.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/server/descriptors.h"
#include "proto/error.h"

struct process {
    struct user *user;
    pid_t pid; /* 0 when it is not in `processes` */
    int pidfd;
    uv_poll_t watch;
    LIST_HEAD(, process_tie) ties;
};

static void *processes;

static int compare(const void *left, const void *right) {
    const struct process *a = left;
    const struct process *b = right;
    if (a->user != b->user)
        return a->user->uid < b->user->uid ? -1 : 1;
    return a->pid - b->pid;
}

static void forget(struct process *process) {
    if (process->pid)
        tdelete(process, &processes, compare);
    process->pid = 0;
}

static void on_process_exit(uv_poll_t *watch, int status, int events) {
    (void)status;
    (void)events;
    struct process *process = watch->data;
    uv_poll_stop(watch);
    for (struct process_tie *tie = LIST_FIRST(&process->ties), *next; tie; tie = next) {
        next = LIST_NEXT(tie, siblings);
        tie->on_exit(tie->peer);
    }
}

static struct process *find_living(const struct peer *peer) {
    struct process **found =
        tfind(&(struct process){.user = peer->user, .pid = peer->pid}, &processes, compare);
    if (!found)
        return nullptr;
    if (poll(&(struct pollfd){.fd = (*found)->pidfd, .events = POLLIN}, 1, 0) == 0)
        return *found;
    forget(*found); /* another process has its number now */
    return nullptr;
}

static seedd_status watch(const struct peer *peer, int *pidfd, struct process **result) {
    if (!descriptor_is_pidfd(*pidfd))
        return FAIL(SEEDD_ERROR_PROTOCOL, "the greeting's descriptor is not a pidfd");
    TRY(user_charge(peer->user, RESOURCE_DESCRIPTORS, 1));
    struct process *process = calloc(1, sizeof *process);
    if (!process || uv_poll_init(uv_default_loop(), &process->watch, *pidfd) != 0) {
        free(process);
        user_refund(peer->user, RESOURCE_DESCRIPTORS, 1);
        return FAIL(SEEDD_ERROR_SYSTEM, "the daemon cannot watch another process");
    }
    process->user = peer->user;
    process->pid = peer->pid;
    process->pidfd = *pidfd;
    process->watch.data = process;
    *pidfd = -1;
    if (process->pid && !tsearch(process, &processes, compare))
        process->pid = 0;
    uv_poll_start(&process->watch, UV_READABLE, on_process_exit);
    *result = process;
    return SEEDD_OK;
}

seedd_status process_tie(struct process_tie *tie, int *pidfd) {
    struct process *process = find_living(tie->peer);
    if (!process)
        TRY(watch(tie->peer, pidfd, &process));
    tie->process = process;
    LIST_INSERT_HEAD(&process->ties, tie, siblings);
    return SEEDD_OK;
}

static void free_process(uv_handle_t *handle) {
    free(handle->data);
}

void process_untie(struct process_tie *tie) {
    struct process *process = tie->process;
    if (!process)
        return;
    LIST_REMOVE(tie, siblings);
    if (!LIST_EMPTY(&process->ties))
        return;
    forget(process);
    uv_close((uv_handle_t *)&process->watch, free_process);
    close(process->pidfd);
    user_refund(process->user, RESOURCE_DESCRIPTORS, 1);
}
