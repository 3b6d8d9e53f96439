#pragma once

#include "client/cli/commands.h"
#include "client/job/link.h"

/* Sends one request through the admin socket, as invocation->user. */
seedd_status admin_ask(const struct invocation *invocation, const Wire__Request *request,
                       Wire__Reply__BodyCase expected, const struct wait *wait,
                       Wire__Reply **reply);
