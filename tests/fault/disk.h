/* A disk under SQLite that can fail and lose power, kept in memory that forked processes share.
 * As on Linux, writes wait in a cache until a sync, and a failed sync drops them for good while
 * reads still see them. */
#pragma once

#include <stdint.h>

enum fault {
    FAULT_NONE,
    FAULT_WRITE,
    FAULT_FULL, /* this write and all later ones */
    FAULT_SYNC,
    FAULT_ALLOCATION,
    FAULT_DEATH /* the process exits, with status 0, at a write or sync */
};

/* An empty disk. The `nth` event of the kind fails, counted over all processes. */
void disk_create(enum fault fault, uint64_t nth);
void disk_destroy(void);

/* In the process that uses it, before SQLite starts. `synchronous`, if set, overrides the pragma.
 */
void disk_mount(const char *synchronous);

uint64_t disk_events(void);
bool disk_has_failed(void);
void disk_repair(void);

/* Of what was not synced, a `seed` of 0 keeps nothing, and any other a random part. */
void disk_lose_power(uint64_t seed);
