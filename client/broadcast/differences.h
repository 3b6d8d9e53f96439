/* Finds the pieces whose holders have different bytes. Both calls are collective, and pass over
 * pieces that are already known to differ. */
#pragma once

#include "client/broadcast/pieces.h"

/* Marks most of the host pieces that differ throughout, without reading them whole. */
seedd_status differences_sample(struct call *call, const struct manifest *manifest,
                                struct pieces *pieces);

seedd_status differences_find(struct call *call, const struct manifest *manifest,
                              struct pieces *pieces);
