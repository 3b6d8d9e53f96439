#include "client/cli/draw_file.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/error.h"

static const char *shown_name = "standard output";
static char target[PATH_MAX];
static char temporary[PATH_MAX + 32];

static seedd_status fail_write(void) {
    return FAIL(SEEDD_ERROR_SYSTEM, "cannot write %s: %s", shown_name, strerror(errno));
}

static void remove_and_die(int number) {
    unlink(temporary);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static FILE *open_temporary(mode_t mode) {
    const char *slash = strrchr(target, '/');
    (void)snprintf(temporary, sizeof temporary, "%.*s.seedctl-XXXXXX",
                   slash ? (int)(slash - target + 1) : 0, target);
    const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    for (size_t at = 0; at < sizeof endings / sizeof *endings; at++) {
        if (signal(endings[at], remove_and_die) == SIG_IGN)
            (void)signal(endings[at], SIG_IGN);
    }
    int fd = mkstemp(temporary);
    FILE *file = fd >= 0 && fchmod(fd, mode) == 0 ? fdopen(fd, "w") : nullptr;
    if (fd >= 0 && !file) {
        close(fd);
        unlink(temporary);
    }
    return file;
}

static FILE *open_path(const char *path) {
    struct stat existing;
    if (stat(path, &existing) == 0) {
        if (!S_ISREG(existing.st_mode))
            return fopen(path, "w");
        bool writable = access(path, W_OK) == 0 && realpath(path, target);
        return writable ? open_temporary(existing.st_mode & ACCESSPERMS) : nullptr;
    }
    if (errno != ENOENT)
        return nullptr;
    (void)snprintf(target, sizeof target, "%s", path);
    mode_t mask = umask(0);
    umask(mask);
    return open_temporary(DEFFILEMODE & ~mask);
}

static FILE *open_standard_output(void) {
    int copy = dup(STDOUT_FILENO);
    return copy < 0 ? nullptr : fdopen(copy, "w");
}

seedd_status output_open(const char *path, FILE **file) {
    /* Both become errors from write. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    if (path)
        shown_name = path;
    *file = path ? open_path(path) : open_standard_output();
    return *file ? SEEDD_OK : fail_write();
}

seedd_status output_close(FILE *file, seedd_status status) {
    bool written = status == SEEDD_OK && !ferror(file) && fflush(file) == 0 &&
                   (!*temporary || (fsync(fileno(file)) == 0 && rename(temporary, target) == 0));
    /* A reader that has had enough, such as head or dieharder, is no failure. */
    if (status == SEEDD_OK && !written && errno != EPIPE)
        status = fail_write();
    (void)fclose(file);
    if (!written && *temporary)
        unlink(temporary);
    return status;
}
