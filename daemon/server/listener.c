#include "daemon/server/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/server/keeper.h"
#include "proto/error.h"
#include "proto/folder.h"
#include "proto/socket_path.h"

/* The FileDescriptorName of seedd-admin.socket. */
#define ADMIN_SOCKET_NAME "admin"

static int new_socket(void) {
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static seedd_status remove_stale(const struct sockaddr_un *address) {
    const char *path = address->sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return SEEDD_OK;
    if (!S_ISSOCK(file.st_mode))
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s exists, and is not a socket", path);
    int probe = new_socket();
    if (probe < 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot try %s: %s", path, strerror(errno));
    bool stale = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                 errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return FAIL(SEEDD_ERROR_SYSTEM, "another daemon is using %s", path);
    unlink(path);
    return SEEDD_OK;
}

static seedd_status listen_at(struct listener *listener, const char *path, mode_t mode) {
    struct sockaddr_un address;
    TRY(socket_path_address(path, &address));
    struct sockaddr_un folder = address;
    TRY(folder_create(dirname(folder.sun_path), 0755));
    TRY(remove_stale(&address));
    listener->fd = new_socket();
    mode_t mask = umask(~mode & 0777);
    struct stat file;
    bool listening = listener->fd >= 0 &&
                     bind(listener->fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                     listen(listener->fd, SOMAXCONN) == 0 && stat(path, &file) == 0;
    umask(mask);
    if (!listening)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot listen at %s: %s", path, strerror(errno));
    listener->path = path;
    listener->inode = file.st_ino;
    return SEEDD_OK;
}

bool listeners_come_from_systemd(void) {
    return sd_listen_fds(0) > 0;
}

static seedd_status adopt(struct listener *listeners, int fd, const char *name) {
    if (fcntl(fd, F_GET_SEALS) >= 0) {
        keeper_restore(fd, name);
        return SEEDD_OK;
    }
    struct listener *listener =
        &listeners[strcmp(name, ADMIN_SOCKET_NAME) == 0 ? LISTENER_ADMIN : LISTENER_USERS];
    if (listener->fd >= 0 || sd_is_socket_unix(fd, SOCK_STREAM, 1, nullptr, 0) <= 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "systemd must pass one listening Unix stream socket, and "
                                          "may pass a second named \"" ADMIN_SOCKET_NAME "\"");
    listener->fd = fd;
    return SEEDD_OK;
}

static seedd_status adopt_all(struct listener *listeners) {
    char **names = nullptr;
    int count = sd_listen_fds_with_names(1, &names);
    seedd_status status = SEEDD_OK;
    keeper_enable();
    for (int at = 0; at < count; at++) {
        if (status == SEEDD_OK)
            status = adopt(listeners, SD_LISTEN_FDS_START + at, names[at]);
        free(names[at]);
    }
    free(names);
    if (status == SEEDD_OK && listeners[LISTENER_USERS].fd < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "systemd passed no socket for users: start seedd.socket");
    return status;
}

seedd_status listeners_open(struct listener listeners[static LISTENER_ROLES], const char *path,
                            mode_t mode, const char *admin_path) {
    listeners[LISTENER_USERS] = listeners[LISTENER_ADMIN] = (struct listener){.fd = -1};
    if (listeners_come_from_systemd())
        return adopt_all(listeners);
    seedd_status status = listen_at(&listeners[LISTENER_USERS], path, mode);
    if (status == SEEDD_OK && admin_path)
        status = listen_at(&listeners[LISTENER_ADMIN], admin_path, 0600);
    if (status != SEEDD_OK)
        listeners_close(listeners);
    return status;
}

void listeners_close(struct listener listeners[static LISTENER_ROLES]) {
    for (struct listener *listener = listeners; listener < listeners + LISTENER_ROLES; listener++) {
        struct stat file;
        if (listener->path && stat(listener->path, &file) == 0 && file.st_ino == listener->inode)
            unlink(listener->path);
        if (listener->fd >= 0)
            close(listener->fd);
    }
}
