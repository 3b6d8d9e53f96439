#pragma once

#include "client/cli/commands.h"
#include "client/job/link.h"

/* Sends one request to the daemon. It starts only a private daemon that has a history, and not to
 * ask for its status. The caller frees the reply. */
seedd_status ask_daemon(const struct invocation *invocation, const Wire__Request *request,
                        Wire__Reply__BodyCase expected, Wire__Reply **reply);
