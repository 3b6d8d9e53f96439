#include "daemon/server/listener.h"

#include <errno.h>
#include <libgen.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/folder.h"
#include "proto/socket_path.h"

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
    bool stale = connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
                 errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return FAIL(SEEDD_ERROR_SYSTEM, "another daemon is using %s", path);
    unlink(path);
    return SEEDD_OK;
}

seedd_status listener_open(struct listener *listener, const char *path, mode_t mode) {
    int passed = sd_listen_fds(1);
    *listener = (struct listener){.fd = SD_LISTEN_FDS_START};
    if (passed == 1 && sd_is_socket_unix(listener->fd, SOCK_STREAM, 1, NULL, 0) > 0)
        return SEEDD_OK;
    if (passed != 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "systemd must pass one listening Unix stream socket");

    struct sockaddr_un address;
    TRY(socket_path_address(path, &address));
    struct sockaddr_un folder = address;
    TRY(folder_create(dirname(folder.sun_path), 0755));
    TRY(remove_stale(&address));
    listener->fd = new_socket();
    mode_t mask = umask(~mode & 0777);
    struct stat file;
    bool listening = bind(listener->fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                     listen(listener->fd, SOMAXCONN) == 0 && stat(path, &file) == 0;
    umask(mask);
    if (!listening)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot listen at %s: %s", path, strerror(errno));
    listener->path = path;
    listener->inode = file.st_ino;
    return SEEDD_OK;
}

void listener_close(struct listener *listener) {
    struct stat file;
    if (listener->path && stat(listener->path, &file) == 0 && file.st_ino == listener->inode)
        unlink(listener->path);
    close(listener->fd);
}
