#include "proto/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/limits.h"

static thread_local char message[LIMIT_MESSAGE_BYTES];

void error_set_message(const char *format, ...) {
    char composed[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(composed, sizeof composed, format, arguments);
    va_end(arguments);
    memcpy(message, composed, strlen(composed) + 1);
}

const char *seedd_error_message(void) {
    return message;
}

const char *seedd_status_text(seedd_status status) {
    switch (status) {
#define TEXT_CASE(name, number, text)                                                              \
    case SEEDD_##name:                                                                             \
        return text;
        SEEDD_STATUS_TABLE(TEXT_CASE)
    }
    return "unknown status";
}
