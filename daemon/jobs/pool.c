#include "daemon/jobs/pool.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/jobs/marks.h"
#include "proto/error.h"

enum {
    /* Pools outlive their clients, for workers that take one lease each and exit. */
    KEPT_POOLS = 1024,
    BLOCK_GROWTH = 4,
    CLAIMS_PER_BLOCK = 256
};

/* Of 2^64 offsets, a crash wastes at most a block, and a block is large only after heavy use. */
#define SMALLEST_BLOCK (UINT64_C(1) << 24)
#define LARGEST_BLOCK (UINT64_C(1) << 44)

struct pool {
    struct mark_call call; /* first, so that a call is its pool; it holds the key */
    uint64_t next, end;
    bool refilling;
    bool drained; /* since the refill began, so its block may be below the new mark */
    TAILQ_HEAD(, claim) claims;
    TAILQ_ENTRY(pool) by_use;
    char names[];
};

static void *pools_by_key;
static TAILQ_HEAD(, pool) pools = TAILQ_HEAD_INITIALIZER(pools); /* least recently used first */
static size_t pool_count;

static int compare_keys(const void *left, const void *right) {
    const struct mark_call *a = left;
    const struct mark_call *b = right;
    if (a->uid != b->uid)
        return a->uid < b->uid ? -1 : 1;
    if (a->seed != b->seed)
        return a->seed < b->seed ? -1 : 1;
    int order = strcmp(a->job, b->job);
    return order ? order : strcmp(a->lease, b->lease);
}

void pool_withdraw(struct claim *claim) {
    if (claim->pool)
        TAILQ_REMOVE(&claim->pool->claims, claim, in_pool);
    claim->pool = nullptr;
}

static void grant(struct pool *pool, struct claim *claim) {
    Wire__Leased leased = WIRE__LEASED__INIT;
    leased.seed = pool->call.seed;
    leased.first = pool->next;
    leased.end = pool->next += MIN(claim->most, pool->end - pool->next);
    pool_withdraw(claim);
    peer_reply(claim->peer, REPLY(LEASED, leased, &leased), nullptr);
}

static void serve(struct pool *pool) {
    struct claim *claim;
    while ((claim = TAILQ_FIRST(&pool->claims)) && claim->least <= pool->end - pool->next)
        grant(pool, claim);
    if (!claim || pool->refilling)
        return;
    struct mark_call *call = &pool->call;
    uint64_t grown = BLOCK_GROWTH * MIN(call->most, LARGEST_BLOCK);
    uint64_t ahead = MAX(grown, CLAIMS_PER_BLOCK * MIN(claim->most, LARGEST_BLOCK));
    call->least = claim->least;
    call->most = MAX(claim->least, MAX(MIN(ahead, LARGEST_BLOCK), SMALLEST_BLOCK));
    pool->refilling = true;
    pool->drained = false;
    mark_store->reserve(call);
}

static void on_refilled(struct mark_call *call, seedd_status status) {
    struct pool *pool = (struct pool *)call;
    pool->refilling = false;
    if (status == SEEDD_OK && !pool->drained) {
        if (call->first != pool->end)
            pool->next = call->first;
        pool->end = call->end;
    }
    if (status != SEEDD_OK) {
        call->most = 0;
        for (struct claim *claim = TAILQ_FIRST(&pool->claims), *next; claim; claim = next) {
            next = TAILQ_NEXT(claim, in_pool);
            if (status == SEEDD_ERROR_EXHAUSTED && claim->least < call->least)
                continue;
            pool_withdraw(claim);
            peer_fail(claim->peer, status, seedd_error_message());
        }
    }
    serve(pool);
}

/* A pool with claims is refilling. */
static void evict(void) {
    for (struct pool *pool = TAILQ_FIRST(&pools), *next; pool && pool_count >= KEPT_POOLS;
         pool = next) {
        next = TAILQ_NEXT(pool, by_use);
        if (pool->refilling)
            continue;
        tdelete(pool, &pools_by_key, compare_keys);
        TAILQ_REMOVE(&pools, pool, by_use);
        pool_count--;
        free(pool);
    }
}

static struct pool *create(const struct mark_call *key) {
    evict();
    size_t job_size = strlen(key->job) + 1;
    size_t lease_size = strlen(key->lease) + 1;
    struct pool *pool = calloc(1, sizeof *pool + job_size + lease_size);
    if (!pool)
        return nullptr;
    pool->call = *key;
    pool->call.job = memcpy(pool->names, key->job, job_size);
    pool->call.lease = memcpy(pool->names + job_size, key->lease, lease_size);
    pool->call.done = on_refilled;
    TAILQ_INIT(&pool->claims);
    if (!tsearch(pool, &pools_by_key, compare_keys)) {
        free(pool);
        return nullptr;
    }
    pool_count++;
    return pool;
}

seedd_status pool_claim(const char *job, uint64_t seed, const char *lease, struct claim *claim) {
    struct mark_call key = {
        .uid = claim->peer->user->uid, .job = job, .seed = seed, .lease = lease};
    struct pool **found = tfind(&key, &pools_by_key, compare_keys);
    struct pool *pool = found ? *found : create(&key);
    if (!pool)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another lease name");
    if (found)
        TAILQ_REMOVE(&pools, pool, by_use);
    TAILQ_INSERT_TAIL(&pools, pool, by_use);
    claim->pool = pool;
    TAILQ_INSERT_TAIL(&pool->claims, claim, in_pool);
    serve(pool);
    return SEEDD_OK;
}

void pools_drain(uid_t uid, const char *job) {
    struct pool *pool;
    TAILQ_FOREACH(pool, &pools, by_use) {
        if (pool->call.uid == uid && strcmp(pool->call.job, job) == 0) {
            pool->next = pool->end;
            pool->call.most = pool->refilling ? pool->call.most : 0;
            pool->drained = true;
        }
    }
}
