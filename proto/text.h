/* Composes messages, and makes users' text safe to show. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "proto/limits.h"

/* Starts zeroed. What does not fit is dropped. */
struct text {
    size_t length;
    char bytes[LIMIT_MESSAGE_BYTES];
};

void text_append(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ascending ranks, as in "rank 3" or "ranks 1, 4-7". A long list ends with a count. */
void text_append_ranks(struct text *text, const int32_t *ranks, size_t count);

/* Appends `raw` with backslashes, control characters, direction marks and bytes that are not UTF-8
 * written as \xNN, so that it stays on its line and cannot steer a terminal. */
void text_append_escaped(struct text *text, const char *raw);
