/* Records why a call failed, for seedd_error_message. */
#pragma once

#include <seedd/status.h>

/* Sets this thread's message. The arguments may include the current message. */
void error_set_message(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* Sets the message and yields the status: `return FAIL(SEEDD_ERROR_ARGUMENT, "p is %g", p);` */
#define FAIL(status, ...) (error_set_message(__VA_ARGS__), (status))

/* Returns a failure to the caller. Only for functions that have nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        seedd_status tried = (call);                                                               \
        if (tried != SEEDD_OK)                                                                     \
            return tried;                                                                          \
    } while (0)
