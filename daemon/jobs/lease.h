/* Hands blocks of offsets to clients, which cut their leases from them. A block is good while its
 * connection lasts, so hanging up takes it back. */
#pragma once

#include "daemon/jobs/peer.h"

seedd_status lease_request(struct peer *peer, const Wire__Lease *lease);
void lease_on_close(struct peer *peer);

/* Makes a job's clients ask again, because its latest seed or its marks have changed. */
void leases_recall(uid_t uid, const char *job);

bool leases_are_open(uid_t uid, const char *job);
