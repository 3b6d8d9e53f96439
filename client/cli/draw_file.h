/* An output file that appears whole or not at all. One at a time. */
#pragma once

#include <stdio.h>

#include <seedd/status.h>

/* A NULL path is standard output. Pipes and devices are written directly. */
seedd_status output_open(const char *path, FILE **file);

/* Keeps the file if `status` is good and all was written. Returns the first failure. */
seedd_status output_close(FILE *file, seedd_status status);
