/* What only the admin socket allows. Whoever can open that socket is an administrator; no UID is,
 * since root in a container can look like the host's. */
#pragma once

#include "daemon/jobs/peer.h"

/* Makes the peer's later requests the other user's. The caller's own user stays referenced. */
seedd_status admin_act_as(struct peer *peer, const Wire__ActAs *act_as);

seedd_status admin_list_users(struct peer *peer);
