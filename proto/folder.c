#include "proto/folder.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/error.h"

seedd_status folder_create(const char *path, mode_t mode) {
    char prefix[PATH_MAX];
    size_t length = strlen(path);
    if (length >= sizeof prefix)
        return FAIL(SEEDD_ERROR_LIMIT, "a folder's path is longer than %d bytes", PATH_MAX - 1);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        snprintf(prefix, end + 1, "%s", path);
        if (mkdir(prefix, mode) != 0 && errno != EEXIST)
            return FAIL(SEEDD_ERROR_SYSTEM, "cannot create %s: %s", prefix, strerror(errno));
    }
    return SEEDD_OK;
}
