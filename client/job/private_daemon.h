/* Starts this user's private daemon. A lock in its folder lets only one client do so at a time. */
#pragma once

#include "client/job/endpoint.h"

/* Like endpoint_connect, but starts the daemon if none runs. If the wait ends first, the daemon
 * still starts. */
seedd_status private_daemon_connect(const struct endpoint *endpoint, const struct wait *wait,
                                    int *fd);
