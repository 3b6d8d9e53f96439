/* Waits that end at a deadline, or when the caller asks. */
#pragma once

#include <stdint.h>

#include <seedd/status.h>

enum {
    WAIT_DEFAULT_SECONDS = 300
};

/* A zeroed wait never blocks. */
struct wait {
    double deadline; /* on wait_now's clock */
    bool (*interrupted)(void *context);
    void *context;
};

/* Seconds on the monotonic clock. */
double wait_now(void);

uint64_t wait_milliseconds_until(double deadline);

seedd_status wait_check_interrupt(const struct wait *wait);

/* How long the next sleep may last. Past the deadline it fails, and blames the daemon. */
seedd_status wait_slice(const struct wait *wait, int *milliseconds);

/* Sleeps until `fd` has `events`, or for one slice: call it in a loop. */
seedd_status wait_for(const struct wait *wait, int fd, short events);

/* The same, before trying again something that has no event. */
seedd_status wait_pause(const struct wait *wait);
