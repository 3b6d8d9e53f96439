/* A connection of its own to the daemon, for requests that need no rank and do no harm when they
 * are repeated. It connects when needed, and waits for a daemon that is restarting. */
#pragma once

#include "client/job/endpoint.h"
#include "client/job/link.h"

struct line {
    struct endpoint endpoint;
    struct link link;
    uint64_t connections; /* made so far; after the first, a missing daemon may be restarting */
};

/* Whether the connection that carried the latest reply still stands. It does not block. */
bool line_is_up(const struct line *line);

/* Like link_call. */
seedd_status line_call(struct line *line, const Wire__Request *request, const struct wait *wait,
                       Wire__Reply__BodyCase expected, Wire__Reply **reply);
