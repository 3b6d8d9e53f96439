#include "client/job/lent_join.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "client/broadcast/variants.h"
#include "client/job/job.h"
#include "client/job/lent.h"
#include "proto/plan_vote.h"

/* A node whose daemon gives up at the deadline still gets to tell the others why. */
#define OUTCOME_SECONDS 5.0

/* Rank 0's seed and launch count for all. */
struct greeting {
    uint64_t daemon;
    uint64_t seed;
    uint64_t launch;
};

seedd_status lent_join_begin(struct call *call, seedd_job *job) {
    const seedd_collectives *collectives = lent_collectives(job->lent);
    *call = (struct call){.job = job,
                          .purpose = "join",
                          .group = {.size = collectives->world_size,
                                    .position = collectives->rank,
                                    .ranks = calloc(collectives->world_size, sizeof(int32_t))},
                          .deadline = exchange_deadline(job, 0)};
    if (!call->group.ranks)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a group of %d ranks", call->group.size);
    for (int32_t rank = 0; rank < call->group.size; rank++)
        call->group.ranks[rank] = rank;
    return SEEDD_OK;
}

/* Launchers count the ranks of a host, but containers and SEEDD_SOCKET decide which of them share
 * a daemon: those of one user who reach one file under one running kernel. */
static seedd_status identify_daemon(const struct call *call, uint64_t *identity) {
    static const char boot_file[] = "/proc/sys/kernel/random/boot_id";
    struct session *session = &call->job->session;
    struct wait wait = job_wait(call->job, call->deadline);
    TRY(session_reach(session, &wait));
    struct stat file;
    if (stat(session->endpoint.path, &file) != 0)
        return FAIL(SEEDD_ERROR_DAEMON, "cannot find the daemon's socket: %m");
    FILE *boot = fopen(boot_file, "re");
    if (!boot)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot read %s: %m", boot_file);
    uint64_t facts[8] = {geteuid(), file.st_dev, file.st_ino};
    size_t length = fread(facts + 3, 1, 5 * sizeof *facts, boot);
    fclose(boot);
    *identity = XXH3_64bits(facts, sizeof facts);
    return length > 0 ? SEEDD_OK : FAIL(SEEDD_ERROR_SYSTEM, "%s is empty", boot_file);
}

static seedd_status count_votes(const struct call *call, const struct variants *variants,
                                Wire__Plan **plans, struct plan_vote *votes) {
    for (int32_t at = 0; at < variants->count; at++) {
        const struct variant *variant = &variants->list[at];
        if (!(plans[at] = wire__plan__unpack(nullptr, variant->size, variant->data)))
            return call_out_of_step(call, variant->holder);
    }
    for (int32_t rank = 0; rank < call->group.size; rank++)
        votes[rank] = (struct plan_vote){rank, plans[variants->of_position[rank]]};
    TRY(plan_check_votes(votes, call->group.size));
    for (int32_t at = 0; at < variants->count; at++) {
        if (plans[at]->seed_given) {
            call->job->plan->seed_given = true;
            call->job->plan->seed = plans[at]->seed;
        }
    }
    return SEEDD_OK;
}

static seedd_status judge_plans(const struct call *call, const struct variants *variants) {
    Wire__Plan **plans = calloc(variants->count, sizeof(Wire__Plan *));
    struct plan_vote *votes = calloc(call->group.size, sizeof *votes);
    seedd_status status = plans && votes
                              ? count_votes(call, variants, plans, votes)
                              : FAIL(SEEDD_ERROR_MEMORY, "no memory to compare the ranks");
    for (int32_t at = 0; plans && at < variants->count; at++)
        message_free(plans[at]);
    free(plans);
    free(votes);
    return status;
}

static seedd_status compare_plans(struct call *call) {
    Wire__Plan shared = *call->job->plan;
    shared.token = "";
    shared.local_size = 0;
    size_t bytes = 0;
    uint8_t *packed = message_pack(&shared.base, &bytes);
    if (!packed)
        return SEEDD_ERROR_MEMORY;
    struct variants variants;
    seedd_status status =
        variants_gather(call, (struct exchange_part){packed, bytes}, INT32_MAX, &variants);
    if (status == SEEDD_OK)
        status = judge_plans(call, &variants);
    variants_release(&variants);
    free(packed);
    return status;
}

static seedd_status read_greetings(const struct call *call, const struct exchange_part *parts,
                                   uint64_t daemon) {
    Wire__Plan *plan = call->job->plan;
    struct greeting greeting = {};
    plan->local_size = 0;
    for (int32_t rank = call->group.size; rank-- > 0;) {
        if (parts[rank].size != sizeof greeting)
            return call_out_of_step(call, rank);
        memcpy(&greeting, parts[rank].data, sizeof greeting);
        plan->local_size += greeting.daemon == daemon;
    }
    if (!plan->seed_given)
        plan->seed = greeting.seed;
    char *token;
    if (asprintf(&token, "lent=%016" PRIx64, greeting.launch) < 0)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a job");
    if (plan->token != protobuf_c_empty_string)
        free(plan->token);
    plan->token = token;
    return SEEDD_OK;
}

seedd_status lent_join_settle(struct call *call) {
    const Wire__Plan *plan = call->job->plan;
    if (call->job->rank != call->group.position || plan->world_size != call->group.size)
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "the options say rank %d of %d, but the lent collectives say rank %d of %d",
                    call->job->rank, plan->world_size, call->group.position, call->group.size);
    struct greeting mine;
    if (TEMP_FAILURE_RETRY(getrandom(&mine, sizeof mine, 0)) != sizeof mine)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot draw a seed: %m");
    TRY(identify_daemon(call, &mine.daemon));
    TRY(compare_plans(call));
    struct exchange_result result;
    TRY(call_gather(call, (struct exchange_part){&mine, sizeof mine}, -1, &result));
    seedd_status status = read_greetings(call, result.parts, mine.daemon);
    exchange_release(&result);
    return status;
}

seedd_status lent_join_end(struct call *call, seedd_status status) {
    call->deadline = fmax(call->deadline, wait_now()) + OUTCOME_SECONDS;
    return call_end(call, status);
}
