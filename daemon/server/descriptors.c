#include "daemon/server/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/limits.h"

enum {
    TICK_NANOSECONDS = 10000000
};

struct closing {
    struct closing *next;
    uid_t uid;
    int fd;
    bool started;
    atomic_bool done;
};

static struct closing *closings;
static timer_t ticker;
static bool guarding;

/* Unlike fstat, this asks no file system. A file's link would start with a slash. */
bool descriptor_is_pidfd(int fd) {
    char path[32], target[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return readlink(path, target, sizeof target - 1) > 0 && *target != '/' &&
           strstr(target, "pidfd");
}

static void *close_slowly(void *argument) {
    struct closing *closing = argument;
    close(closing->fd);
    closing->done = true;
    return nullptr;
}

/* The thread blocks all signals, so that the ticks reach the loop. */
static void start_closing(struct closing *closing) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    closing->started = pthread_create(&thread, nullptr, close_slowly, closing) == 0;
    if (closing->started)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

static void dispose(uid_t uid, int fd) {
    struct closing *closing = malloc(sizeof *closing);
    if (!closing) {
        close(fd);
        return;
    }
    *closing = (struct closing){.next = closings, .uid = uid, .fd = fd};
    closings = closing;
    start_closing(closing);
}

seedd_status descriptors_vet(uid_t uid, struct frame_extras *extras) {
    seedd_status status = SEEDD_OK;
    for (size_t at = 0; at < extras->descriptor_count; at++) {
        int *fd = &extras->descriptors[at];
        if (fcntl(*fd, F_GET_SEALS) >= 0 || descriptor_is_pidfd(*fd))
            continue;
        dispose(uid, *fd);
        *fd = -1;
        status = FAIL(SEEDD_ERROR_PROTOCOL, "the daemon accepts only memfds and pidfds");
    }
    return status;
}

seedd_status descriptors_check_user(uid_t uid) {
    int waiting = 0;
    for (struct closing **link = &closings, *closing; (closing = *link);) {
        if (!closing->started)
            start_closing(closing);
        if (closing->done) {
            *link = closing->next;
            free(closing);
        } else {
            waiting += closing->uid == uid;
            link = &closing->next;
        }
    }
    if (waiting >= LIMIT_USER_SLOW_CLOSES)
        return FAIL(SEEDD_ERROR_LIMIT, "UID %u has passed %d descriptors that do not close", uid,
                    waiting);
    return SEEDD_OK;
}

static void on_tick(int number) {
    (void)number;
}

static void set_guard(bool on) {
    if (guarding == on)
        return;
    guarding = on;
    struct timespec tick = {.tv_nsec = on ? TICK_NANOSECONDS : 0};
    timer_settime(ticker, 0, &(struct itimerspec){tick, tick}, nullptr);
}

seedd_status descriptors_guard_create(void) {
    sigaction(SIGURG, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART}, nullptr);
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGURG};
    if (timer_create(CLOCK_MONOTONIC, &event, &ticker) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot create a timer: %s", strerror(errno));
    return SEEDD_OK;
}

void descriptors_guard_begin(void) {
    set_guard(true);
}

void descriptors_guard_end(void) {
    set_guard(false);
}
