/* The demo has no way to recover from a failure, so each one ends the process with its cause. */
#pragma once

#include <err.h>
#include <seedd.h>
#include <stdlib.h>

/* 1 is kept for runs that finished and differ. */
#define EXIT_TROUBLE 2

static inline void check(seedd_status status) {
    if (status != SEEDD_OK)
        errx(EXIT_TROUBLE, "%s: %s", seedd_status_text(status), seedd_error_message());
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory)
        err(EXIT_TROUBLE, "cannot allocate memory");
    return memory;
}
