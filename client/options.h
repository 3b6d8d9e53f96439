/* Reads option structs that begin with their size. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>

/* Copies `given`, which may be NULL or from an older or newer header, into a struct of this
 * library's size. Fields that it lacks are zero; unknown fields that it sets are an error. */
seedd_status options_read(const void *given, void *options, size_t size);
