/* The daemon's settings. They do not change once it serves. */
#pragma once

#include <stdint.h>

#include <seedd/status.h>

/* What a user can run out of. */
enum resource {
    RESOURCE_CONNECTIONS,
    RESOURCE_DESCRIPTORS,
    RESOURCE_JOBS,
    RESOURCE_QUEUED_BYTES,
    RESOURCE_COUNT
};

struct config {
    const char *node;
    int64_t started;
    uint64_t open_files; /* the process's limit */
    uint64_t user_limits[RESOURCE_COUNT];
    struct {
        const char *endpoints;                     /* NULL without etcd */
        const char *authority, *certificate, *key; /* files; each may be NULL */
        uint64_t lost_seconds;                     /* after which a silent node is lost */
        uint64_t keep_seconds;                     /* how long a finished run's keys stay */
    } etcd;
    uint64_t history_runs;
    uint64_t history_bytes;
    uint64_t idle_seconds; /* after which a private daemon exits */
};

extern struct config config;

/* The key that sets a user's limit. */
const char *config_resource_key(enum resource resource);

/* A failure names the line. */
seedd_status config_read(const char *path);
