/* Cuts leases from blocks that the daemon has reserved on disk. The first block is just the lease;
 * each later one is twice the size, so a busy handle seldom asks and a brief one wastes little. */
#include "client/state/leases.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>
#include <xxhash.h>

#include "client/generator/generator.h"
#include "client/generator/lock.h"
#include "client/job/job.h"
#include "client/options.h"
#include "client/state/line.h"
#include "proto/error.h"
#include "proto/name.h"

enum {
    BLOCK_SLOTS = 64,
    MOST_LEASES_AHEAD = 1 << 14,
    LOCK_SLICE_SECONDS = 1
};

#define MOST_OFFSETS_AHEAD (UINT64_C(1) << 40)

struct block {
    uint64_t seed, next, end;
    uint64_t ahead; /* leases that it was meant for */
    char name[];
};

struct seedd_leases {
    _Atomic uint32_t generation; /* of the process that the next group belongs to */
    pthread_mutex_t mutex;
    struct line line;
    struct block *blocks[BLOCK_SLOTS]; /* by the hash of the name; good while the line is up */

    double timeout;
    struct wait interrupt;
    bool named, of_rank, spans_nodes;
    _Atomic uint64_t seed; /* a rank's */
    char job[];
};

static seedd_status create(const char *job, seedd_leases **result) {
    TRY(fork_watch());
    size_t job_size = strlen(job) + 1;
    seedd_leases *leases = malloc(sizeof *leases + job_size);
    if (!leases)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a job's leases");
    *leases = (seedd_leases){.generation = fork_generation,
                             .mutex = PTHREAD_MUTEX_INITIALIZER,
                             .line.link.fd = -1,
                             .named = true};
    memcpy(leases->job, job, job_size);
    *result = leases;
    return SEEDD_OK;
}

seedd_status seedd_leases_open(const char *job, const seedd_leases_options *given,
                               seedd_leases **leases) {
    if (!leases)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the place for the leases is NULL");
    *leases = nullptr;
    seedd_leases_options options;
    struct endpoint endpoint;
    TRY(options_read(given, &options, sizeof options));
    if (!(options.timeout >= 0))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the timeout is %g seconds", options.timeout);
    TRY(name_check(job, "job"));
    TRY(endpoint_choose(options.socket, &endpoint));
    TRY(create(job, leases));
    (*leases)->line.endpoint = endpoint;
    (*leases)->timeout = options.timeout > 0 ? options.timeout : WAIT_DEFAULT_SECONDS;
    (*leases)->interrupt =
        (struct wait){.interrupted = options.interrupted, .context = options.interrupted_context};
    return SEEDD_OK;
}

seedd_status leases_open_for_job(const seedd_job *job, bool named, seedd_leases **result) {
    TRY(create(job->plan->name, result));
    seedd_leases *leases = *result;
    leases->line.endpoint = job->session.endpoint;
    leases->line.connections = 1;
    leases->timeout = job->timeout;
    leases->interrupt = job->interrupt;
    leases->named = named;
    leases->of_rank = true;
    leases->spans_nodes = job->plan->local_size < job->plan->world_size;
    leases->seed = job->plan->seed;
    return SEEDD_OK;
}

void leases_set_seed(seedd_leases *leases, uint64_t seed) {
    leases->seed = seed;
}

static void drop_blocks(seedd_leases *leases) {
    for (size_t slot = 0; slot < BLOCK_SLOTS; slot++) {
        free(leases->blocks[slot]);
        leases->blocks[slot] = nullptr;
    }
}

/* In a forked child, the blocks and the connection are the parent's. */
static void leave_parent(seedd_leases *leases) {
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    if (leases->generation == fork_generation)
        return;
    slow_lock(&one_at_a_time);
    if (leases->generation != fork_generation) {
        /* What a thread of the parent was in the middle of changing cannot be freed. */
        if (pthread_mutex_trylock(&leases->mutex) == 0) {
            drop_blocks(leases);
            link_abandon(&leases->line.link);
            pthread_mutex_unlock(&leases->mutex);
        }
        leases->mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        leases->line.link = (struct link){.fd = -1};
        memset(leases->blocks, 0, sizeof leases->blocks);
        leases->generation = fork_generation;
    }
    slow_unlock(&one_at_a_time);
}

void seedd_leases_close(seedd_leases *leases) {
    if (!leases)
        return;
    leave_parent(leases);
    drop_blocks(leases);
    link_close(&leases->line.link);
    free(leases);
}

/* The holder may be waiting for the daemon, which must not add to this caller's deadline. */
static seedd_status lock(seedd_leases *leases, const struct wait *wait) {
    if (pthread_mutex_trylock(&leases->mutex) == 0)
        return SEEDD_OK;
    for (;;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += LOCK_SLICE_SECONDS;
        if (pthread_mutex_timedlock(&leases->mutex, &until) == 0)
            return SEEDD_OK;
        TRY(wait_slice(wait, &(int){0}));
        TRY(wait_check_interrupt(wait));
    }
}

static seedd_status find_block(seedd_leases *leases, const char *name, struct block **block) {
    size_t name_size = strlen(name) + 1;
    struct block **slot = &leases->blocks[XXH3_64bits(name, name_size) % BLOCK_SLOTS];
    if (!*slot || strcmp((*slot)->name, name) != 0) {
        free(*slot);
        if (!(*slot = calloc(1, sizeof **slot + name_size)))
            return FAIL(SEEDD_ERROR_MEMORY, "no memory for a lease");
        memcpy((*slot)->name, name, name_size);
    }
    *block = *slot;
    return SEEDD_OK;
}

static seedd_status refill(seedd_leases *leases, struct block *block, uint64_t count,
                           const struct wait *wait) {
    uint64_t ahead = MIN(MAX(2 * block->ahead, 1), MOST_LEASES_AHEAD);
    Wire__Lease lease = WIRE__LEASE__INIT;
    lease.job = leases->job;
    lease.name = block->name;
    lease.least = count;
    lease.most = count * MIN(ahead, MAX(MOST_OFFSETS_AHEAD / count, 1));
    lease.seed_given = leases->of_rank;
    lease.seed = leases->seed;
    lease.spans_nodes = leases->spans_nodes;
    Wire__Request request = REQUEST(LEASE, lease, &lease);
    Wire__Reply *reply;
    uint64_t connections = leases->line.connections;
    seedd_status status =
        line_call(&leases->line, &request, wait, WIRE__REPLY__BODY_LEASED, &reply);
    /* The other blocks ended with their connection. */
    for (size_t slot = 0; leases->line.connections != connections && slot < BLOCK_SLOTS; slot++) {
        if (leases->blocks[slot])
            leases->blocks[slot]->next = leases->blocks[slot]->end;
    }
    TRY(status);
    const Wire__Leased *leased = reply->leased;
    if (leased->first <= leased->end && leased->end - leased->first >= count)
        *block = (struct block){leased->seed, leased->first, leased->end, ahead};
    else
        status = FAIL(SEEDD_ERROR_PROTOCOL, "the daemon leased too few offsets");
    message_free(reply);
    return status;
}

static seedd_status take_locked(seedd_leases *leases, const char *name, uint64_t count,
                                const struct wait *wait, seedd_generator **generator) {
    if (!line_is_up(&leases->line)) {
        link_close(&leases->line.link);
        drop_blocks(leases);
    }
    struct block *block;
    TRY(find_block(leases, name, &block));
    if (count > block->end - block->next || (leases->of_rank && block->seed != leases->seed))
        TRY(refill(leases, block, count, wait));
    TRY(generator_create_lease(block->seed, name, block->next, count, generator));
    block->next += count;
    return SEEDD_OK;
}

seedd_status seedd_leases_take(seedd_leases *leases, const char *name, uint64_t count,
                               seedd_generator **generator) {
    if (generator)
        *generator = nullptr;
    if (!leases || !generator)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the job, or the place for the generator, is NULL");
    TRY(name_check(name, "lease"));
    if (count == 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "a lease needs at least one offset");
    if (!leases->named)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "leases belong to a job's name, and \"%s\" is only a default that other jobs "
                    "may have too: pass a name when joining, or set SEEDD_JOB",
                    leases->job);
    leave_parent(leases);
    struct wait wait = leases->interrupt;
    wait.deadline = wait_now() + leases->timeout;
    TRY(lock(leases, &wait));
    seedd_status status = take_locked(leases, name, count, &wait, generator);
    pthread_mutex_unlock(&leases->mutex);
    return status;
}

seedd_status seedd_job_lease(seedd_job *job, const char *name, uint64_t count,
                             seedd_generator **generator) {
    return seedd_leases_take(job ? job->leases : nullptr, name, count, generator);
}
