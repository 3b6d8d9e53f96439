/* Talks to the daemon below the library, and as other users. */
#pragma once

#include <poll.h>
#include <unistd.h>

#include "client/job/endpoint.h"
#include "client/job/link.h"
#include "tests/support/ranks.h"

enum {
    OTHER_UID = 61234
};

static const struct wait patient = {.deadline = 1e18};

static inline void become_other_user(void) {
    require(setresuid(OTHER_UID, OTHER_UID, OTHER_UID) == 0);
}

static inline struct link connect_silently(void) {
    struct endpoint endpoint;
    struct link link = {};
    require_ok(endpoint_choose(nullptr, &endpoint));
    require_ok(endpoint_connect(&endpoint, &patient, &link.fd));
    return link;
}

static inline struct link connect_and_greet(void) {
    struct link link;
    require_ok(link_open(&link, connect_silently().fd, &patient));
    return link;
}

/* Waits for the first failure on the link, and closes it. */
static inline seedd_status refusal(struct link *link) {
    seedd_status status = SEEDD_OK;
    while (status == SEEDD_OK) {
        Wire__Reply *reply;
        poll(&(struct pollfd){.fd = link->fd, .events = POLLIN}, 1, -1);
        status = link_poll(link, &reply);
        message_free(reply);
    }
    link_close(link);
    return status;
}
