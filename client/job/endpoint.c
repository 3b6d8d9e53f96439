#include "client/job/endpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/private_folder.h"
#include "proto/socket_path.h"

seedd_status endpoint_choose(const char *socket, struct endpoint *endpoint) {
    const char *variable = secure_getenv("SEEDD_SOCKET");
    if (!socket && variable && *variable)
        socket = variable;
    endpoint->kind = ENDPOINT_NAMED;
    if (!socket && access(SYSTEM_SOCKET_FOLDER, F_OK) == 0) {
        endpoint->kind = ENDPOINT_SYSTEM;
        socket = SYSTEM_SOCKET;
    }
    if (!socket) {
        endpoint->kind = ENDPOINT_PRIVATE;
        return private_folder_choose(endpoint->path);
    }
    struct sockaddr_un address;
    TRY(socket_path_address(socket, &address));
    memcpy(endpoint->path, address.sun_path, sizeof address.sun_path);
    return SEEDD_OK;
}

static seedd_status check_owner(const struct endpoint *endpoint, int fd) {
    struct ucred peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot tell who the daemon is: %s", strerror(errno));
    struct stat service;
    if (peer.uid == geteuid() || peer.uid == 0 ||
        (stat(SYSTEM_SOCKET_FOLDER, &service) == 0 && peer.uid == service.st_uid))
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_DENIED,
                "the daemon at %s runs as UID %u, which is not you, root or the system service",
                endpoint->path, peer.uid);
}

/* Room in a full backlog has no poll event: only a blocking connect can sleep until there is some.
 */
static seedd_status make_connect_wait(int fd, const struct wait *wait) {
    int milliseconds;
    TRY(wait_slice(wait, &milliseconds));
    struct timeval slice = {milliseconds / 1000, milliseconds % 1000 * 1000};
    if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &slice, sizeof slice) != 0 ||
        fcntl(fd, F_SETFL, 0) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot wait for the daemon: %s", strerror(errno));
    return wait_check_interrupt(wait);
}

static seedd_status reach(const struct endpoint *endpoint, const char *path,
                          const struct wait *wait, int fd) {
    static const char *const hints[] = {
        [ENDPOINT_NAMED] = "start `seedd --socket PATH`, or unset SEEDD_SOCKET",
        [ENDPOINT_SYSTEM] = "see `systemctl status seedd`",
        [ENDPOINT_PRIVATE] = "it exits when idle; `seedd --private` starts it again"};
    struct sockaddr_un address;
    TRY(socket_path_address(path, &address));
    while (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        if (errno != EAGAIN && errno != EINTR)
            return FAIL(errno == EACCES ? SEEDD_ERROR_DENIED : SEEDD_ERROR_DAEMON,
                        "no daemon answers at %s (%s): %s", endpoint->path, strerror(errno),
                        hints[endpoint->kind]);
        TRY(make_connect_wait(fd, wait));
    }
    return check_owner(endpoint, fd);
}

static seedd_status reach_private(const struct endpoint *endpoint, const struct wait *wait,
                                  int fd) {
    int folder;
    TRY(private_folder_open(endpoint->path, &folder));
    /* This names the very folder that was checked, and fits however long its path is. */
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d/" SOCKET_NAME, folder);
    seedd_status status = reach(endpoint, path, wait, fd);
    close(folder);
    return status;
}

seedd_status endpoint_connect(const struct endpoint *endpoint, const struct wait *wait, int *fd) {
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd < 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot create a socket: %s", strerror(errno));
    seedd_status status = endpoint->kind == ENDPOINT_PRIVATE
                              ? reach_private(endpoint, wait, *fd)
                              : reach(endpoint, endpoint->path, wait, *fd);
    if (status != SEEDD_OK) {
        close(*fd);
        *fd = -1;
    }
    return status;
}
