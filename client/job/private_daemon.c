#include "client/job/private_daemon.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/folder.h"
#include "proto/limits.h"
#include "proto/private_folder.h"
#include "proto/socket_path.h"

#define LOG_NAME "log"

enum {
    /* A start can lose a race with a daemon that is exiting. */
    START_TRIES = 3
};

static char library_path[PATH_MAX];

/* At load time, since the loader may know the library by a path that a later chdir breaks. */
__attribute__((constructor)) static void locate_library(void) {
    Dl_info library;
    struct link_map *loaded;
    /* A program that has the library linked in is loaded without a name. */
    if (!dladdr1(library_path, &library, (void **)&loaded, RTLD_DL_LINKMAP) ||
        !realpath(*loaded->l_name ? loaded->l_name : "/proc/self/exe", library_path))
        library_path[0] = '\0';
}

/* The `seedd` that was built or installed with this library. */
static seedd_status find_program(char (*path)[PATH_MAX]) {
    /* A wheel, the build tree (for the library and for seedctl), and an installed prefix. */
    static const char *const places[] = {".", "../daemon", "../../daemon",
                                         SEEDD_BINDIR_FROM_LIBDIR};
    char copy[PATH_MAX];
    const char *folder = dirname(memcpy(copy, library_path, sizeof copy));
    for (size_t at = 0; *library_path && at < sizeof places / sizeof *places; at++) {
        struct stat file;
        if (snprintf(*path, PATH_MAX, "%s/%s/seedd", folder, places[at]) < PATH_MAX &&
            stat(*path, &file) == 0 && S_ISREG(file.st_mode))
            return SEEDD_OK;
    }
    return FAIL(SEEDD_ERROR_DAEMON,
                "the seedd program is not installed beside \"%s\": start it yourself, and set "
                "SEEDD_SOCKET",
                library_path);
}

static seedd_status spawn(const char *folder_path, int folder, int lock) {
    char program[PATH_MAX];
    TRY(find_program(&program));
    int log = openat(folder, LOG_NAME, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (log < 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot write in %s: %s", folder_path, strerror(errno));
    /* If the caller has closed its standard streams, `lock` may be one of their numbers. */
    int high_lock = fcntl(lock, F_DUPFD_CLOEXEC, START_LOCK_DESCRIPTOR + 1);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, high_lock, START_LOCK_DESCRIPTOR);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char *arguments[] = {program, "--private", "--state-dir", (char *)folder_path, nullptr};
    pid_t child;
    int error = posix_spawn(&child, program, &actions, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(high_lock);
    close(log);
    if (error)
        return FAIL(SEEDD_ERROR_DAEMON, "cannot run %s: %s", program, strerror(error));
    /* The child forks and exits at once, so the caller is left with no child to reap. */
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
    return SEEDD_OK;
}

static seedd_status explain_failure(const char *folder_path, int folder) {
    char words[LIMIT_MESSAGE_BYTES / 2] = "";
    int log = openat(folder, LOG_NAME, O_RDONLY | O_CLOEXEC);
    if (log >= 0) {
        if (read(log, words, sizeof words - 1) > 0)
            words[strcspn(words, "\n")] = '\0';
        close(log);
    }
    return FAIL(SEEDD_ERROR_DAEMON, "the private daemon in %s did not start: %s", folder_path,
                words);
}

/* Leaves `*fd` at -1 while a daemon, ours or another client's, is starting. */
static seedd_status try_start(const struct endpoint *endpoint, const struct wait *wait, int folder,
                              int *starts, int *fd) {
    int lock = openat(folder, "start.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot write in %s: %s", endpoint->path, strerror(errno));
    seedd_status status = SEEDD_OK;
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        bool handed_on = false;
        status = endpoint_connect(endpoint, wait, fd);
        if (status == SEEDD_ERROR_DAEMON) {
            status = (*starts)++ < START_TRIES ? spawn(endpoint->path, folder, lock)
                                               : explain_failure(endpoint->path, folder);
            handed_on = status == SEEDD_OK;
        }
        /* Closing would not be enough if another thread has forked. */
        if (!handed_on)
            flock(lock, LOCK_UN);
    } else if (errno != EWOULDBLOCK) {
        status =
            FAIL(SEEDD_ERROR_SYSTEM, "cannot lock in %s (%s): set XDG_STATE_HOME to a local disk",
                 endpoint->path, strerror(errno));
    }
    close(lock);
    return status;
}

seedd_status private_daemon_connect(const struct endpoint *endpoint, const struct wait *wait,
                                    int *fd) {
    seedd_status status;
    int starts = 0;
    while ((status = endpoint_connect(endpoint, wait, fd)) == SEEDD_ERROR_DAEMON) {
        int folder;
        TRY(folder_create(endpoint->path, 0700));
        TRY(private_folder_open(endpoint->path, &folder));
        status = try_start(endpoint, wait, folder, &starts, fd);
        close(folder);
        if (status != SEEDD_OK || *fd >= 0)
            break;
        TRY(wait_pause(wait));
    }
    return status;
}
