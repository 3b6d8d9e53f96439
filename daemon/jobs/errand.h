/* A call to the mark store on a peer's behalf. It may outlive the peer. */
#pragma once

#include "daemon/jobs/marks.h"
#include "daemon/jobs/peer.h"

struct errand {
    struct mark_call call; /* first, so that a call is its errand */
    struct peer *peer;     /* NULL once it has gone */
    void *message;         /* any that `finish` needs, or NULL */

    /* Runs after a success, also without the peer. Success means that it has answered any peer. */
    seedd_status (*finish)(struct errand *errand);
    char job[];
};

/* Runs `operation` on a copy of `call` for the peer's user, and tells the peer of a failure. It
 * takes over `call->marks` and `message`, also when it fails. */
seedd_status errand_start(struct peer *peer, void (*operation)(struct mark_call *call),
                          const struct mark_call *call, void *message,
                          seedd_status (*finish)(struct errand *errand));

void errand_reply(const struct errand *errand, const Wire__Reply *reply);
void errand_on_close(struct peer *peer);
