/* Checks what must be the same on every rank: options, names, dtypes and global shapes. */
#pragma once

#include "client/broadcast/call.h"
#include "client/broadcast/manifest.h"

/* Collective. With `sending`, ranks must also agree on how each tensor would travel. */
seedd_status agreement_check(struct call *call, const struct manifest *manifest, bool sending);
