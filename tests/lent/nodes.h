/* Real daemons as nodes, and ranks in processes that lend collectives made of socket pairs. */
#pragma once

#include "tests/broadcast/support.h"
#include "tests/support/daemon.h"
#include "tests/support/ranks.h"

enum {
    NODES = 3,
    MOST_RANKS = 6
};

extern struct test_daemon nodes[NODES];

void nodes_start(void);
void nodes_stop(void);

struct member {
    int rank;
    seedd_job_options options; /* ready for a join */
    seedd_collectives collectives;
    void *shared; /* 4096 bytes that all ranks and the test see */

    int broadcasts_before_failure; /* negative: none fails */
    int operations;
    size_t largest_operation, bytes_received;
};

/* `placement` has each rank's node, as in "0012". Returns the shared bytes. */
void *nodes_run(const char *placement, void (*body)(struct member *member));

seedd_job *member_join(struct member *member);

/* As a rank's death does. */
void member_hang_up(const struct member *member);
