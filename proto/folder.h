#pragma once

#include <sys/types.h>

#include <seedd/status.h>

/* Creates the folder and any missing parents, with `mode`. */
seedd_status folder_create(const char *path, mode_t mode);
