/* The listening socket: systemd's if it passed one, else our own. */
#pragma once

#include <sys/types.h>

#include <seedd/status.h>

struct listener {
    int fd;
    const char *path; /* NULL when systemd owns the socket */
    ino_t inode;
};

/* Replaces a stale socket, but no live one and no other kind of file. */
seedd_status listener_open(struct listener *listener, const char *path, mode_t mode);
void listener_close(struct listener *listener);
