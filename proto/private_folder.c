#include "proto/private_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "proto/error.h"

/* sudo may keep another user's HOME, and a container may have none that can be written. */
static bool is_own_home(const char *home) {
    struct stat folder;
    return home && *home == '/' && stat(home, &folder) == 0 && folder.st_uid == geteuid() &&
           access(home, W_OK) == 0;
}

seedd_status private_folder_choose(char path[static PATH_MAX]) {
    struct utsname host;
    uname(&host);
    const char *state = secure_getenv("XDG_STATE_HOME");
    const char *home = secure_getenv("HOME");
    int length;
    if (state && *state == '/')
        length = snprintf(path, PATH_MAX, "%s/seedd/%s", state, host.nodename);
    else if (is_own_home(home))
        length = snprintf(path, PATH_MAX, "%s/.local/state/seedd/%s", home, host.nodename);
    else
        length = snprintf(path, PATH_MAX, "/tmp/seedd-%u-%s", geteuid(), host.nodename);
    if (length >= PATH_MAX)
        return FAIL(SEEDD_ERROR_LIMIT, "the private daemon's path is too long: set XDG_STATE_HOME");
    return SEEDD_OK;
}

seedd_status private_folder_open(const char *path, int *fd) {
    *fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (*fd < 0)
        return FAIL(errno == ENOENT ? SEEDD_ERROR_DAEMON : SEEDD_ERROR_SYSTEM,
                    "no private daemon has run at %s (%s)", path, strerror(errno));
    struct stat folder;
    if (fstat(*fd, &folder) == 0 && S_ISDIR(folder.st_mode) && folder.st_uid == geteuid() &&
        !(folder.st_mode & (S_IWGRP | S_IWOTH)))
        return SEEDD_OK;
    close(*fd);
    return FAIL(SEEDD_ERROR_DENIED,
                "%s is not a folder that only you own and can write to: remove it, or set "
                "XDG_STATE_HOME",
                path);
}
