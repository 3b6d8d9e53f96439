/* A gather's result is memory that the daemon has allocated and that clients can keep. It counts as
 * their queued bytes until the kernel says that its last holder has let go. This implements
 * peer_lend_memory. */
#pragma once

/* Refunds what has been let go of since the last call. */
void loans_collect(void);
