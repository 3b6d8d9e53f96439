/* What saved state needs from storage, beside history and marks; daemon/store implements it. */
#pragma once

#include <sys/types.h>

#include <seedd/status.h>

#include "proto/wire.pb-c.h"

/* The offsets that a rank had when it went, saved as a packed Offsets message. They last as long as
 * its run's record.
 * `*offsets` is NULL if there are none, and the caller's. */
seedd_status store_save_offsets(uint64_t run, int32_t rank, const uint8_t *packed, size_t bytes);
seedd_status store_find_offsets(uint64_t run, int32_t rank, Wire__Offsets **offsets);
seedd_status store_drop_offsets(uint64_t run, int32_t rank);

/* Both are on the disk when they return. */
seedd_status store_save_seed(const Wire__Run *run);
seedd_status store_forget_runs(uid_t uid, const char *job, uint64_t *count);
