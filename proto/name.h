/* The rule for names of jobs, streams, axes and tensors. */
#pragma once

#include <seedd/status.h>

/* A name is 1 to LIMIT_NAME_BYTES bytes of UTF-8. It may hold control characters, so escape it for
 * display. `role` is "stream", "job" and so on. Too long is SEEDD_ERROR_LIMIT. */
seedd_status name_check(const char *name, const char *role);
