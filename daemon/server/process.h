/* Ends a connection when the process that made it exits, though its forked children may still hold
 * the socket. Connections of one process share one pidfd. */
#pragma once

#include <sys/queue.h>

#include "daemon/jobs/peer.h"

struct process_tie {
    LIST_ENTRY(process_tie) siblings;
    struct process *process; /* NULL when untied */
    int socket;
};

/* Takes over `*pidfd` if it needs it. */
seedd_status process_tie(struct process_tie *tie, const struct peer *peer, int socket, int *pidfd);
void process_untie(struct process_tie *tie);
