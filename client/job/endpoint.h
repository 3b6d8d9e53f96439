/* Chooses the daemon to talk to, connects to it and checks who answered. */
#pragma once

#include <limits.h>

#include "client/job/wait.h"

enum endpoint_kind {
    ENDPOINT_NAMED,
    ENDPOINT_SYSTEM,
    ENDPOINT_PRIVATE
};

struct endpoint {
    enum endpoint_kind kind;
    char path[PATH_MAX]; /* of the socket; for a private daemon, of the folder that holds it */
};

/* `socket` if it is set, else SEEDD_SOCKET, else the system service if it is installed, else this
 * user's private daemon. Whether one is running plays no part. */
seedd_status endpoint_choose(const char *socket, struct endpoint *endpoint);

/* SEEDD_ERROR_DAEMON means that nothing listens there. */
seedd_status endpoint_connect(const struct endpoint *endpoint, const struct wait *wait, int *fd);
