/* Copies part of a device tensor to and from a staging buffer on the same GPU. */
#pragma once

#include "client/broadcast/route.h"

/* Enqueues a copy of the segment into `staged`, or with `unpack` from there into its tensor. */
seedd_status staging_copy(const struct segment *segment, char *staged, bool unpack, void *stream);
