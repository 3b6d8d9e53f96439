#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/text.h"

void log_line(const char *format, ...) {
    char raw[LIMIT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    struct text line = {0};
    text_append_escaped(&line, raw);
    fprintf(stderr, "seedd: %s\n", line.bytes);
}
