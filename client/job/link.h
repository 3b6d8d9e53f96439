/* A connection to the daemon. Replies come in the order of the requests, so a request can be sent
 * now and its reply skipped later. A failure other than a refusal closes the link. */
#pragma once

#include "client/job/wait.h"
#include "proto/frame.h"
#include "proto/message.h"
#include "proto/wire.pb-c.h"

struct link {
    int fd; /* -1 when closed */
    unsigned unanswered;
    struct frame_reader reader; /* after a call, its `extras` are the reply's */
};

/* Takes over a connected socket and sends the greeting. */
seedd_status link_open(struct link *link, int fd, const struct wait *wait);

/* Also ends the connection for forked children that hold the socket. */
void link_close(struct link *link);

/* For a forked child: releases its copy, and leaves the parent's connection alone. */
void link_abandon(struct link *link);

seedd_status link_send(struct link *link, const Wire__Request *request,
                       const struct frame_extras *extras, const struct wait *wait);

/* Reads what has arrived, without blocking. `*reply` is the latest request's, or NULL while that is
 * unanswered; the caller frees it. A refusal is returned as the status. */
seedd_status link_poll(struct link *link, Wire__Reply **reply);

/* Sends a request and waits for a reply of the `expected` kind. */
seedd_status link_call(struct link *link, const Wire__Request *request,
                       const struct frame_extras *extras, const struct wait *wait,
                       Wire__Reply__BodyCase expected, Wire__Reply **reply);

/* Initialises a request: `Wire__Request request = REQUEST(JOIN, join, &join);` */
#define REQUEST(KIND, field, body)                                                                 \
    {                                                                                              \
        PROTOBUF_C_MESSAGE_INIT(&wire__request__descriptor), WIRE__REQUEST__BODY_##KIND, {         \
            .field = (body)                                                                        \
        }                                                                                          \
    }
