/* The rule for names of jobs, streams, axes and tensors. */
#pragma once

#include <seedd/status.h>

/* A name is 1 to LIMIT_NAME_BYTES bytes of UTF-8. It may hold control characters, so escape it for
 * display. `role` is "stream", "job" and so on. Too long is SEEDD_ERROR_LIMIT. */
seedd_status name_check(const char *name, const char *role);

/* The length of the character at `text`, or 0 if it is cut, overlong, a surrogate or too large. */
int name_character_bytes(const unsigned char *text);
