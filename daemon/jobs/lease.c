#include "daemon/jobs/lease.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/jobs/errand.h"
#include "daemon/jobs/pool.h"
#include "proto/error.h"
#include "proto/message.h"
#include "proto/name.h"

/* A connection that has asked for offsets. All its requests are for one job. */
struct lessee {
    struct claim claim;
    LIST_ENTRY(lessee) all;
    bool knows_run; /* the job's latest; the next two are about it */
    bool spans_nodes;
    uint64_t seed;
    char job[];
};

static LIST_HEAD(, lessee) lessees;

static seedd_status claim_offsets(struct lessee *lessee, const Wire__Lease *lease) {
    if ((lease->seed_given ? lease->spans_nodes : lessee->spans_nodes) && !mark_store->cluster_wide)
        return FAIL(
            SEEDD_ERROR_UNSUPPORTED,
            "job \"%s\" spans nodes, whose daemons would lease the same offsets: start them "
            "with --etcd, or give each worker its own stream or rows",
            lease->job);
    lessee->claim.least = lease->least;
    lessee->claim.most = MAX(lease->least, lease->most);
    return pool_claim(lease->job, lease->seed_given ? lease->seed : lessee->seed, lease->name,
                      &lessee->claim);
}

static seedd_status on_seed_found(struct errand *errand) {
    if (!errand->peer)
        return SEEDD_OK;
    struct lessee *lessee = errand->peer->lessee;
    lessee->knows_run = true;
    lessee->seed = errand->call.seed;
    lessee->spans_nodes = errand->call.spans_nodes;
    return claim_offsets(lessee, errand->message);
}

static seedd_status enrol(struct peer *peer, const char *job) {
    size_t job_size = strlen(job) + 1;
    struct lessee *lessee = calloc(1, sizeof *lessee + job_size);
    if (!lessee)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another lease");
    memcpy(lessee->job, job, job_size);
    lessee->claim.peer = peer;
    LIST_INSERT_HEAD(&lessees, lessee, all);
    peer->lessee = lessee;
    return SEEDD_OK;
}

seedd_status lease_request(struct peer *peer, const Wire__Lease *lease) {
    TRY(name_check(lease->job, "job"));
    TRY(name_check(lease->name, "lease"));
    if (lease->least == 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "a lease needs at least one offset");
    if (!peer->lessee)
        TRY(enrol(peer, lease->job));
    if (strcmp(peer->lessee->job, lease->job) != 0)
        return FAIL(SEEDD_ERROR_PROTOCOL, "this connection leases for another job");
    if (lease->seed_given || peer->lessee->knows_run)
        return claim_offsets(peer->lessee, lease);
    Wire__Lease *copy = message_copy(&lease->base);
    if (!copy)
        return SEEDD_ERROR_MEMORY;
    return errand_start(peer, mark_store->find_seed, &(struct mark_call){.job = lease->job}, copy,
                        on_seed_found);
}

void lease_on_close(struct peer *peer) {
    errand_on_close(peer);
    if (!peer->lessee)
        return;
    pool_withdraw(&peer->lessee->claim);
    LIST_REMOVE(peer->lessee, all);
    free(peer->lessee);
}

void leases_recall(uid_t uid, const char *job) {
    struct lessee *lessee;
    LIST_FOREACH(lessee, &lessees, all) {
        struct peer *peer = lessee->claim.peer;
        if (peer->user->uid == uid && strcmp(lessee->job, job) == 0)
            peer_hang_up(peer);
    }
}

bool leases_are_open(uid_t uid, const char *job) {
    const struct lessee *lessee;
    LIST_FOREACH(lessee, &lessees, all) {
        if (lessee->claim.peer->user->uid == uid && strcmp(lessee->job, job) == 0)
            break;
    }
    return lessee != nullptr;
}
