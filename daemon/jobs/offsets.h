/* Where each rank stands in its streams: on its page while it lives, and in storage once it has
 * gone. A rank that went while no daemon watched it has neither. */
#pragma once

#include "daemon/jobs/run.h"

/* Starts zeroed. The caller frees `packed` if it gives up before `done`. */
struct offsets_progress {
    bool done;
    uint32_t streams;
    size_t name_bytes;
    uint8_t *packed;
    size_t bytes;
};

/* Reads some more streams of a rank that has gone, and after the last stores them all. A failure
 * ends the work, and leaves the offsets unknown. */
seedd_status offsets_keep_piece(uint64_t run, const struct rank *rank,
                                struct offsets_progress *progress);

/* `rank` may be NULL. All are dormant, so that they merge to the highest. `*offsets` is NULL if
 * they are unknown; the caller frees it, also after a failure. */
seedd_status offsets_find(uint64_t run, int32_t number, const struct rank *rank,
                          Wire__Offsets **offsets);
