/* The three ways into job logic. This folder knows no socket or SQL: it reaches the outside through
 * peer.h and history.h. */
#pragma once

#include "daemon/jobs/peer.h"

/* It may take over the blob and descriptors, as struct frame_reader says. */
void requests_handle(struct peer *peer, const Wire__Request *request, struct frame_extras *extras);
void requests_on_deadline(struct peer *peer);

/* `stopping`: the daemon is going, not the rank. */
void requests_on_close(struct peer *peer, bool stopping);
