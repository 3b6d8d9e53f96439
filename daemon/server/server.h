/* The event loop. It sleeps until a client, a deadline or a signal needs it. */
#pragma once

#include "daemon/server/listener.h"

/* Serves until SIGTERM or SIGINT, or until idle, and closes the listeners. */
seedd_status server_run(struct listener listeners[static LISTENER_ROLES], bool exit_when_idle);
