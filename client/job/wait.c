#include "client/job/wait.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <time.h>

#include "proto/error.h"

enum {
    INTERRUPT_CHECK_MS = 100,
    PAUSE_MS = 5
};

/* Longer than any job, and far from overflow in milliseconds. */
static const double longest_seconds = 1e10;

double wait_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

uint64_t wait_milliseconds_until(double deadline) {
    return (uint64_t)ceil(fmin(fmax(deadline - wait_now(), 0), longest_seconds) * 1e3);
}

seedd_status wait_check_interrupt(const struct wait *wait) {
    if (wait->interrupted && wait->interrupted(wait->context))
        return FAIL(SEEDD_ERROR_INTERRUPTED, "the wait was interrupted");
    return SEEDD_OK;
}

seedd_status wait_slice(const struct wait *wait, int *milliseconds) {
    uint64_t left = wait_milliseconds_until(wait->deadline);
    if (left == 0)
        return FAIL(SEEDD_ERROR_TIMEOUT, "the daemon did not answer in time");
    int longest = wait->interrupted ? INTERRUPT_CHECK_MS : INT_MAX;
    *milliseconds = left < (uint64_t)longest ? (int)left : longest;
    return SEEDD_OK;
}

seedd_status wait_for(const struct wait *wait, int fd, short events) {
    int milliseconds;
    TRY(wait_slice(wait, &milliseconds));
    if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, milliseconds) > 0)
        return SEEDD_OK;
    return wait_check_interrupt(wait);
}

seedd_status wait_pause(const struct wait *wait) {
    TRY(wait_slice(wait, &(int){0}));
    poll(nullptr, 0, PAUSE_MS);
    return wait_check_interrupt(wait);
}
