/* Merges the offsets of a job's ranks into its saved state. Ranks that have opened a stream, and
 * share its key, must agree. A dormant offset counts only where no rank has opened the stream, and
 * of several the highest does. */
#pragma once

#include <seedd/status.h>

#include "proto/wire.pb-c.h"

/* Starts zeroed but for `plan`, which is borrowed. */
struct merger {
    const Wire__Plan *plan;
    void *by_name;
    size_t stream_count, offset_count;
};

/* `repeated`: an earlier rank had the very same offsets, which saves most of the work. */
seedd_status merger_add(struct merger *merger, int32_t rank, const Wire__Offsets *offsets,
                        bool repeated);

/* The caller frees the bytes. */
seedd_status merger_encode(struct merger *merger, uint64_t seed, const Wire__Marks *marks,
                           uint8_t **bytes, size_t *size);
void merger_release(struct merger *merger);
