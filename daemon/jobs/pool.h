/* Offsets that the mark store has durably reserved and no client has yet. A pool serves every
 * client of one lease name, and refills in growing blocks, so that few leases wait for a disk. What
 * is left in a pool when it is dropped, or the daemon dies, becomes a gap. */
#pragma once

#include "daemon/jobs/peer.h"

/* A peer's wish for offsets. The caller keeps it until it is answered or withdrawn. */
struct claim {
    struct peer *peer;
    uint64_t least, most;
    struct pool *pool; /* NULL unless it waits */
    TAILQ_ENTRY(claim) in_pool;
};

/* Success means that the peer gets an answer. */
seedd_status pool_claim(const char *job, uint64_t seed, const char *lease, struct claim *claim);
void pool_withdraw(struct claim *claim);

/* Gives up what was reserved for a job, after its marks have changed. */
void pools_drain(uid_t uid, const char *job);
