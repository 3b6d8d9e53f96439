/* A job's saved state: made from its ranks' offsets, and turned back into them. docs/state.md
 * gives the format. */
#pragma once

#include <seedd/status.h>

#include "proto/wire.pb-c.h"

/* A list with room for `capacity` streams, for message_free. */
seedd_status offsets_create(size_t capacity, Wire__Offsets **offsets);
seedd_status offsets_append(Wire__Offsets *offsets, const Wire__Offset *offset);

/* The caller frees the bytes. */
seedd_status saved_job_encode(const Wire__SavedJob *saved, uint8_t **bytes, size_t *size);

/* Refuses what is damaged, newer or impossible. The result is for message_free. */
seedd_status saved_job_decode(const void *bytes, size_t size, Wire__SavedJob **saved);

/* Where a rank of `plan`, which may be another mesh than the saved one, resumes. The caller
 * frees `*offsets`, also after a failure. */
seedd_status saved_job_offsets(const Wire__SavedJob *saved, const Wire__Plan *plan, int32_t rank,
                               Wire__Offsets **offsets);
