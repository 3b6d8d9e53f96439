/* Ends a connection when the process that made it exits, though its forked children may still hold
 * the socket. Connections of one process share one pidfd. */
#pragma once

#include <sys/queue.h>

#include "daemon/jobs/peer.h"

struct process_tie {
    LIST_ENTRY(process_tie) siblings;
    struct process *process; /* NULL when untied */
    struct peer *peer;
    void (*on_exit)(struct peer *peer); /* it may untie this tie */
};

/* The caller sets `peer` and `on_exit`. Takes over `*pidfd` if it needs it. */
seedd_status process_tie(struct process_tie *tie, int *pidfd);
void process_untie(struct process_tie *tie);
