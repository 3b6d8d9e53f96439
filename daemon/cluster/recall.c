#include "daemon/cluster/recall.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/latest.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/pool.h"
#include "proto/error.h"

enum {
    /* Workers come and go, so it outlasts the last by a while. */
    LINGER_MS = 30000
};

struct follower {
    LIST_ENTRY(follower) all;
    uid_t uid;
    uint64_t seed; /* that was last leased from */
    bool mixed;    /* clients may hold other seeds too */
    int64_t seed_known_at, marks_known_at;
    struct task *seed_mirror, *recall_mirror, *linger;
    char job[];
};

static LIST_HEAD(, follower) followers;

struct key recall_key(uid_t uid, const char *job) {
    return key_of_job(uid, "recalls", job);
}

static bool is_new(const struct snapshot *read, int64_t *known_at) {
    if (!read->count || read->entries[0].revision <= *known_at)
        return false;
    *known_at = read->entries[0].revision;
    return true;
}

static void on_latest(void *context, const struct snapshot *read) {
    struct follower *follower = context;
    const Wire__Run *latest = snapshot_first(read);
    if (is_new(read, &follower->seed_known_at) && latest->plan &&
        (follower->mixed || latest->plan->seed != follower->seed)) {
        follower->mixed = false;
        follower->seed = latest->plan->seed;
        leases_recall(follower->uid, follower->job);
    }
}

static void on_recall(void *context, const struct snapshot *read) {
    struct follower *follower = context;
    if (is_new(read, &follower->marks_known_at)) {
        pools_drain(follower->uid, follower->job);
        leases_recall(follower->uid, follower->job);
    }
}

static void stop(struct follower *follower) {
    pools_drain(follower->uid, follower->job);
    kv_cancel(&follower->seed_mirror);
    kv_cancel(&follower->recall_mirror);
    kv_cancel(&follower->linger);
    LIST_REMOVE(follower, all);
    free(follower);
}

static void end_if_unused(void *context) {
    struct follower *follower = context;
    if (leases_are_open(follower->uid, follower->job))
        kv_after(&follower->linger, LINGER_MS, end_if_unused, follower);
    else
        stop(follower);
}

static seedd_status make_room(uid_t uid) {
    struct follower *follower;
    LIST_FOREACH(follower, &followers, all) {
        if (follower->uid == uid && !leases_are_open(uid, follower->job)) {
            stop(follower);
            return SEEDD_OK;
        }
    }
    return FAIL(SEEDD_ERROR_LIMIT,
                "with etcd, a user can lease for at most %d jobs at once on one node",
                LIMIT_USER_FOLLOWED_JOBS);
}

seedd_status recall_follow(const struct mark_call *call, int64_t revision) {
    struct follower *follower;
    size_t count = 0;
    LIST_FOREACH(follower, &followers, all) {
        if (follower->uid == call->uid && strcmp(follower->job, call->job) == 0) {
            follower->mixed |= follower->seed != call->seed;
            follower->seed = call->seed;
            return SEEDD_OK;
        }
        count += follower->uid == call->uid;
    }
    if (count == LIMIT_USER_FOLLOWED_JOBS)
        TRY(make_room(call->uid));
    size_t job_size = strlen(call->job) + 1;
    if (!(follower = malloc(sizeof *follower + job_size)))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a lease");
    *follower = (struct follower){.uid = call->uid,
                                  .seed = call->seed,
                                  .seed_known_at = revision,
                                  .marks_known_at = revision};
    memcpy(follower->job, call->job, job_size);
    LIST_INSERT_HEAD(&followers, follower, all);
    struct key key = latest_keys(call->uid, call->job).record;
    kv_mirror(&follower->seed_mirror, key.text, &wire__run__descriptor, on_latest, follower);
    key = recall_key(call->uid, call->job);
    kv_mirror(&follower->recall_mirror, key.text, &wire__empty__descriptor, on_recall, follower);
    kv_after(&follower->linger, LINGER_MS, end_if_unused, follower);
    return SEEDD_OK;
}
