/* The one folder of a private daemon: socket, database and log. XDG_RUNTIME_DIR and /tmp differ
 * between one user's logins and batch jobs, which would give one database two daemons. */
#pragma once

#include <limits.h>

#include <seedd/status.h>

#define DATABASE_NAME "seedd.db"

/* The path has the host's name in it, since homes are often shared between nodes. */
seedd_status private_folder_choose(char path[static PATH_MAX]);

/* Refuses a folder that another user owns or can write to. Missing is SEEDD_ERROR_DAEMON. */
seedd_status private_folder_open(const char *path, int *fd);
