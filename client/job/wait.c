#include "client/job/wait.h"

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

static seedd_status sleep_on(const struct wait *wait, struct pollfd watched, uint64_t longest_ms) {
    uint64_t left_ms = wait_milliseconds_until(wait->deadline);
    if (left_ms == 0)
        return FAIL(SEEDD_ERROR_TIMEOUT, "the daemon did not answer in time");
    if (poll(&watched, 1, (int)(left_ms < longest_ms ? left_ms : longest_ms)) > 0)
        return SEEDD_OK;
    return wait_check_interrupt(wait);
}

seedd_status wait_for(const struct wait *wait, int fd, short events) {
    return sleep_on(wait, (struct pollfd){.fd = fd, .events = events}, INTERRUPT_CHECK_MS);
}

seedd_status wait_pause(const struct wait *wait) {
    return sleep_on(wait, (struct pollfd){.fd = -1}, PAUSE_MS);
}
