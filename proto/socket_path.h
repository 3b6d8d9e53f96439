/* Where the daemon's socket is. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <seedd/status.h>

#define SYSTEM_SOCKET_FOLDER "/run/seedd"
#define SOCKET_NAME "socket"
#define SYSTEM_SOCKET SYSTEM_SOCKET_FOLDER "/" SOCKET_NAME

/* In another folder, so that containers can be given the first one whole. */
#define SYSTEM_ADMIN_SOCKET "/run/seedd-admin/" SOCKET_NAME

/* `seedd --private` inherits a lock here, and releases it once it listens. */
enum {
    START_LOCK_DESCRIPTOR = 3
};

/* Refuses a path that does not fit. */
seedd_status socket_path_address(const char *path, struct sockaddr_un *address);
