#include "daemon/config.h"

#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/error.h"
#include "proto/limits.h"

#define LARGEST_VALUE (1ULL << 48)

struct config config = {
    .user_limits = {[RESOURCE_CONNECTIONS] = LIMIT_USER_CONNECTIONS,
                    [RESOURCE_DESCRIPTORS] = LIMIT_USER_DESCRIPTORS,
                    [RESOURCE_JOBS] = LIMIT_USER_JOBS,
                    [RESOURCE_QUEUED_BYTES] = LIMIT_USER_QUEUED_BYTES},
    .history_runs = LIMIT_USER_HISTORY_RUNS,
    .history_bytes = LIMIT_USER_HISTORY_BYTES,
    .idle_seconds = 60,
    .etcd = {.lost_seconds = 15, .keep_seconds = 600},
};

static const struct setting {
    const char *key;
    uint64_t *value;
} settings[] = {
    [RESOURCE_CONNECTIONS] = {"user_connections", &config.user_limits[RESOURCE_CONNECTIONS]},
    [RESOURCE_DESCRIPTORS] = {"user_descriptors", &config.user_limits[RESOURCE_DESCRIPTORS]},
    [RESOURCE_JOBS] = {"user_jobs", &config.user_limits[RESOURCE_JOBS]},
    [RESOURCE_QUEUED_BYTES] = {"user_queued_bytes", &config.user_limits[RESOURCE_QUEUED_BYTES]},
    {"history_runs", &config.history_runs},
    {"history_bytes", &config.history_bytes},
    {"idle_seconds", &config.idle_seconds},
    {"etcd_lost_seconds", &config.etcd.lost_seconds},
    {"etcd_keep_seconds", &config.etcd.keep_seconds},
};

const char *config_resource_key(enum resource resource) {
    return settings[resource].key;
}

struct reading {
    FILE *file;
    char *line;
    size_t capacity;
    int line_number;
    int refused_line; /* the first one; this thread's error message says why */
};

/* inih would take an indented line as more of the previous value, a long one as two, a # after a
 * value as part of it, and a file with CR line ends as one comment. */
static seedd_status tidy_line(char *line, size_t length, char *into, int room) {
    size_t end = strcspn(line, "\r");
    if (end + strspn(line + end, "\r\n") != length)
        return FAIL(SEEDD_ERROR_ARGUMENT, "save the file as UTF-8, with LF or CRLF line ends");
    line[strcspn(line, "#;\r\n")] = '\0';
    if (snprintf(into, room, "%s", line + strspn(line, " \t")) >= room)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the setting is longer than %d bytes", room - 1);
    return SEEDD_OK;
}

static char *next_line(char *into, int room, void *context) {
    struct reading *reading = context;
    ssize_t length =
        reading->refused_line ? -1 : getline(&reading->line, &reading->capacity, reading->file);
    if (length < 0)
        return nullptr; /* NOLINT(clang-analyzer-unix.Malloc): the line is freed with the file */
    reading->line_number++;
    if (tidy_line(reading->line, length, into, room) == SEEDD_OK)
        return into;
    reading->refused_line = reading->line_number;
    return nullptr;
}

static seedd_status apply(const char *section, const char *key, const char *value) {
    if (*section)
        return FAIL(SEEDD_ERROR_ARGUMENT, "there are no sections, so no [%s]", section);
    for (size_t at = 0; at < sizeof settings / sizeof *settings; at++) {
        if (strcmp(key, settings[at].key) != 0)
            continue;
        char *end;
        unsigned long long number = strtoull(value, &end, 10);
        if (*value < '0' || *value > '9' || *end || number < 1 || number > LARGEST_VALUE)
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s is \"%s\", not a number from 1 to %llu", key,
                        value, LARGEST_VALUE);
        *settings[at].value = number;
        return SEEDD_OK;
    }
    return FAIL(SEEDD_ERROR_ARGUMENT, "unknown key \"%s\"", key);
}

static int on_setting(void *context, const char *section, const char *key, const char *value) {
    struct reading *reading = context;
    if (apply(section, key, value) != SEEDD_OK)
        reading->refused_line = reading->line_number;
    return !reading->refused_line;
}

seedd_status config_read(const char *path) {
    struct reading reading = {.file = fopen(path, "re")};
    if (!reading.file)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot open %s: %s", path, strerror(errno));
    int bad_line = ini_parse_stream(next_line, &reading, on_setting, &reading);
    int error = ferror(reading.file) ? errno : 0;
    free(reading.line);
    fclose(reading.file);
    if (error)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot read %s: %s", path, strerror(error));
    if (bad_line == 0)
        bad_line = reading.refused_line;
    if (bad_line == 0)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_ARGUMENT, "%s, line %d: %s", path, bad_line,
                bad_line == reading.refused_line ? seedd_error_message() : "expected KEY = VALUE");
}
