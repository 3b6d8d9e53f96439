/* A client, as job logic sees it; daemon/server implements the calls. None of them calls back into
 * job logic, so a peer never closes in the middle of it. */
#pragma once

#include "daemon/jobs/user.h"
#include "proto/frame.h"
#include "proto/wire.pb-c.h"

struct peer {
    struct user *user;
    pid_t pid;
    struct rank *rank;     /* NULL unless it has joined, or is joining */
    struct lessee *lessee; /* NULL unless it has asked for a lease */
    struct errand *errand; /* NULL unless it waits for the mark store */
    bool absent;           /* it stands in for a rank that has not come back since a restart */
};

/* Each request gets one reply, at once or later. Descriptors are borrowed; `extras` may be NULL. */
void peer_reply(struct peer *peer, const Wire__Reply *reply, const struct frame_extras *extras);

/* Counts a memfd that the daemon has filled against the user, for as long as anyone holds it. */
seedd_status peer_lend_memory(struct user *user, int memfd, uint64_t bytes);

/* Ends the connection; requests_on_close follows later. */
void peer_hang_up(struct peer *peer);

/* Calls requests_on_deadline, unless the reply comes first. */
void peer_set_deadline(struct peer *peer, uint64_t milliseconds);

static inline void peer_succeed(struct peer *peer) {
    peer_reply(peer, &(Wire__Reply)WIRE__REPLY__INIT, nullptr);
}

static inline void peer_fail(struct peer *peer, seedd_status status, const char *message) {
    Wire__Reply reply = WIRE__REPLY__INIT;
    reply.code = status;
    reply.message = (char *)message;
    peer_reply(peer, &reply, nullptr);
}

/* `peer_reply(peer, REPLY(JOINED, joined, &joined), NULL)` */
#define REPLY(KIND, field, body)                                                                   \
    (&(Wire__Reply){.base = PROTOBUF_C_MESSAGE_INIT(&wire__reply__descriptor),                     \
                    .body_case = WIRE__REPLY__BODY_##KIND,                                         \
                    .field = (body)})
