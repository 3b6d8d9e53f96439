/* A client can pass any descriptor, and letting go of one can block: closing a FUSE file waits for
 * its server, and a lingering socket for its peer. Neither may hold up the event loop. */
#pragma once

#include <sys/types.h>

#include "proto/frame.h"

bool descriptor_is_pidfd(int fd);

/* Accepts only memfds and pidfds. Any other is taken out of `extras` and closed by a thread. */
seedd_status descriptors_vet(uid_t uid, struct frame_extras *extras);

/* Refuses a user for whom too many of those threads are waiting. */
seedd_status descriptors_check_user(uid_t uid);

/* The kernel drops descriptors that were sent but not received inside the read or close that passes
 * them by, and only a signal cuts a linger short. So signals tick from begin to end. */
seedd_status descriptors_guard_create(void);
void descriptors_guard_begin(void);
void descriptors_guard_end(void);
