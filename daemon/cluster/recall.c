#include "daemon/cluster/recall.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/span.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/pool.h"

enum {
    /* Workers come and go, so it outlasts the last by a while. */
    LINGER_MS = 30000
};

struct follower {
    LIST_ENTRY(follower) all;
    uid_t uid;
    uint64_t seed; /* that was last leased from */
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
        latest->plan->seed != follower->seed) {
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

static void end_if_unused(void *context) {
    struct follower *follower = context;
    if (leases_are_open(follower->uid, follower->job)) {
        kv_after(&follower->linger, LINGER_MS, end_if_unused, follower);
        return;
    }
    pools_drain(follower->uid, follower->job);
    kv_cancel(&follower->seed_mirror);
    kv_cancel(&follower->recall_mirror);
    LIST_REMOVE(follower, all);
    free(follower);
}

void recall_follow(const struct mark_call *call, int64_t revision) {
    struct follower *follower;
    size_t count = 0;
    LIST_FOREACH(follower, &followers, all) {
        if (follower->uid == call->uid && strcmp(follower->job, call->job) == 0) {
            follower->seed = call->seed;
            return;
        }
        count += follower->uid == call->uid;
    }
    size_t job_size = strlen(call->job) + 1;
    if (count == LIMIT_USER_FOLLOWED_JOBS || !(follower = malloc(sizeof *follower + job_size)))
        return;
    *follower = (struct follower){.uid = call->uid,
                                  .seed = call->seed,
                                  .seed_known_at = revision,
                                  .marks_known_at = revision};
    memcpy(follower->job, call->job, job_size);
    LIST_INSERT_HEAD(&followers, follower, all);
    struct key key = span_latest_key(call->uid, call->job);
    kv_mirror(&follower->seed_mirror, key.text, &wire__run__descriptor, on_latest, follower);
    key = recall_key(call->uid, call->job);
    kv_mirror(&follower->recall_mirror, key.text, &wire__empty__descriptor, on_recall, follower);
    kv_after(&follower->linger, LINGER_MS, end_if_unused, follower);
}
