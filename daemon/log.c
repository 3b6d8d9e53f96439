#include "daemon/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/text.h"

/* The variable is inherited, so it counts only if it names our standard error. */
static bool goes_to_journal(void) {
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat stream;
    if (!journal || fstat(STDERR_FILENO, &stream) != 0)
        return false;
    char ours[48];
    snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)stream.st_dev, (uintmax_t)stream.st_ino);
    return strcmp(journal, ours) == 0;
}

void log_at(int priority, const char *format, ...) {
    char raw[LIMIT_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    struct text line = {};
    text_append_escaped(&line, raw);
    if (goes_to_journal())
        fprintf(stderr, "<%d>%s\n", priority, line.bytes);
    else
        fprintf(stderr, "seedd: %s\n", line.bytes);
}
