/* The listening sockets: systemd's if it passed any, else our own. */
#pragma once

#include <sys/types.h>

#include <seedd/status.h>

enum listener_role {
    LISTENER_USERS,
    LISTENER_ADMIN,
    LISTENER_ROLES
};

struct listener {
    int fd;           /* -1 if there is none */
    const char *path; /* NULL when systemd owns the socket */
    ino_t inode;
};

bool listeners_come_from_systemd(void);

/* Replaces stale sockets, but no live one and no other kind of file. `admin_path` may be NULL.
 * Pages that systemd passes with its sockets go to the keeper, so the database must be open. */
seedd_status listeners_open(struct listener listeners[static LISTENER_ROLES], const char *path,
                            mode_t mode, const char *admin_path);
void listeners_close(struct listener listeners[static LISTENER_ROLES]);
