/* Checks that work in any thread or forked process, where Criterion's do not. They abort. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <seedd/status.h>

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: failed: %s\n  latest error: %s\n", __FILE__, __LINE__,         \
                    #condition, seedd_error_message());                                            \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define require_ok(call) require((call) == SEEDD_OK)

/* The call fails with `status`, and its message contains `words`. */
#define require_fails(call, status, words)                                                         \
    require((call) == (status) && strstr(seedd_error_message(), words))
