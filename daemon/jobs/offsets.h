/* Where each rank stands in its streams: on its page while it lives, and in storage once it has
 * gone. A rank that went while no daemon watched it has neither. */
#pragma once

#include "daemon/jobs/run.h"

/* Stores what the page of a rank that has gone shows. */
seedd_status offsets_keep(const struct rank *rank);

/* `rank` may be NULL. All are dormant, so that they merge to the highest. `*offsets` is NULL if
 * they are unknown; the caller frees it, also after a failure. */
seedd_status offsets_find(uint64_t run, int32_t number, const struct rank *rank,
                          Wire__Offsets **offsets);
