/* Names in the shared store. Every key is below its owner's UID, which no request can choose. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "proto/limits.h"

/* Room for two names in which every byte is escaped. */
struct key {
    size_t length;
    char text[6 * LIMIT_NAME_BYTES + 128];
};

/* "seedd/1/UID/SECTION/JOB" */
struct key key_of_job(uid_t uid, const char *section, const char *job);

/* "seedd/1/UID/runs/ID/", then the format's text. */
struct key key_in_run(uid_t uid, uint64_t id, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void key_append(struct key *key, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* A user's text as one level: slashes, percent signs and control characters become %XX. */
void key_append_name(struct key *key, const char *name);
