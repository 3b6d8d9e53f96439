/* Saves and loads a job's state. */
#include "client/state/job_state.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/broadcast/call.h"
#include "client/generator/stream_table.h"
#include "client/job/job.h"
#include "client/state/leases.h"
#include "client/state/line.h"
#include "proto/merger.h"
#include "proto/saved_job.h"

/* With a NULL `result`, the reply has no body. */
static seedd_status ask(const seedd_job *job, const Wire__Request *request,
                        Wire__Reply__BodyCase expected, Wire__Reply **result) {
    struct line line = {.endpoint = job->session.endpoint, .link.fd = -1, .connections = 1};
    struct wait wait = job_wait(job, exchange_deadline(job, 0));
    Wire__Reply *reply;
    seedd_status status = line_call(&line, request, &wait, expected, &reply);
    link_close(&line.link);
    if (result)
        *result = reply;
    else
        message_free(reply);
    return status;
}

seedd_status job_state_start(seedd_job *job, const seedd_job_options *options) {
    const char *from_environment = getenv("SEEDD_JOB");
    TRY(leases_open_for_job(job, options->name || (from_environment && *from_environment),
                            &job->leases));
    if (!options->replace)
        return SEEDD_OK;
    Wire__Resume rank = WIRE__RESUME__INIT;
    rank.run_key = job->session.joined->joined->run_key;
    rank.rank = job->rank;
    Wire__Request request = REQUEST(INHERIT, inherit, &rank);
    Wire__Reply *reply;
    TRY(ask(job, &request, WIRE__REPLY__BODY_OFFSETS, &reply));
    reply->offsets->seed = job->plan->seed;
    seedd_status status = stream_table_prepare(job->streams, reply->offsets);
    if (status == SEEDD_OK)
        stream_table_restore(job->streams, reply->offsets);
    message_free(reply);
    return status;
}

/* The daemon knows whether any rank gave the seed, and refuses then. */
static seedd_status record_seed(const seedd_job *job, uint64_t seed) {
    if (seed == job->plan->seed)
        return SEEDD_OK;
    Wire__Adopt adopt = WIRE__ADOPT__INIT;
    adopt.run_key = job->session.joined->joined->run_key;
    adopt.seed = seed;
    Wire__Request request = REQUEST(ADOPT, adopt, &adopt);
    return ask(job, &request, WIRE__REPLY__BODY__NOT_SET, nullptr);
}

static void take_seed(seedd_job *job, uint64_t seed) {
    job->plan->seed = seed;
    leases_set_seed(job->leases, seed);
}

seedd_status seedd_job_adopt_seed(seedd_job *job, uint64_t seed) {
    if (!job)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the job is NULL");
    if (seed == job->plan->seed)
        return SEEDD_OK;
    TRY(session_check_process(&job->session));
    TRY(record_seed(job, seed));
    stream_table_rekey(job->streams, seed);
    take_seed(job, seed);
    return SEEDD_OK;
}

/* call_end follows, even after a failure. */
static seedd_status begin_with_all_ranks(struct call *call, seedd_job *job, const char *purpose) {
    const char *axes[LIMIT_MESH_AXES];
    seedd_broadcast_options options = {.size = sizeof options, .over = axes};
    for (; job && options.over_count < job->plan->n_mesh; options.over_count++)
        axes[options.over_count] = job->mesh[options.over_count].name;
    TRY(call_begin(call, job, purpose, &options));
    call->options.over = nullptr;
    return session_check_process(&job->session);
}

static Wire__SeededJob name_with_seed(const seedd_job *job, uint64_t seed) {
    Wire__SeededJob seeded = WIRE__SEEDED_JOB__INIT;
    seeded.job = job->plan->name;
    seeded.seed = seed;
    return seeded;
}

static seedd_status add_marks(const seedd_job *job, Wire__Offsets *offsets) {
    Wire__SeededJob seeded = name_with_seed(job, offsets->seed);
    Wire__Request request = REQUEST(READ_MARKS, read_marks, &seeded);
    Wire__Reply *reply;
    TRY(ask(job, &request, WIRE__REPLY__BODY_MARKS, &reply));
    offsets->marks = reply->marks;
    reply->marks = nullptr;
    message_free(reply);
    return SEEDD_OK;
}

/* Rank 0 speaks for the leases: they are kept on one node, or for the whole cluster. */
static seedd_status gather_offsets(struct call *call, struct exchange_result *result) {
    Wire__Offsets *offsets;
    seedd_status status = stream_table_offsets(call->job->streams, &offsets);
    if (status == SEEDD_OK && call->job->rank == 0)
        status = add_marks(call->job, offsets);
    size_t size;
    uint8_t *packed = status == SEEDD_OK ? message_pack(&offsets->base, &size) : nullptr;
    message_free(offsets);
    TRY(status);
    status = packed ? call_gather(call, (struct exchange_part){packed, size}, -1, result)
                    : SEEDD_ERROR_MEMORY;
    free(packed);
    return status;
}

struct merging {
    struct merger merger;
    Wire__Offsets *first, *latest; /* rank 0's, and those of the latest rank after it */
};

static seedd_status merge_rank(struct merging *merging, const struct call *call,
                               const struct exchange_part *parts, int32_t rank) {
    struct exchange_part part = parts[rank];
    bool repeated = rank > 1 && part.size == parts[rank - 1].size &&
                    (part.data == parts[rank - 1].data ||
                     memcmp(part.data, parts[rank - 1].data, part.size) == 0);
    Wire__Offsets **offsets = rank == 0 ? &merging->first : &merging->latest;
    if (!repeated) {
        message_free(*offsets);
        *offsets = wire__offsets__unpack(nullptr, part.size, part.data);
    }
    if (!*offsets || !merging->first->marks)
        return call_out_of_step(call, rank);
    if ((*offsets)->seed != merging->first->seed)
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "rank %d has seed %" PRIu64 ", but rank 0 has %" PRIu64
                    ": every rank must adopt the same one",
                    rank, (*offsets)->seed, merging->first->seed);
    return merger_add(&merging->merger, rank, *offsets, repeated);
}

static seedd_status save(struct call *call, uint8_t **state, size_t *size) {
    struct exchange_result result;
    TRY(gather_offsets(call, &result));
    struct merging merging = {.merger.plan = call->job->plan};
    seedd_status status = merge_rank(&merging, call, result.parts, 0);
    for (int32_t rank = 1; status == SEEDD_OK && rank < call->group.size; rank++)
        status = merge_rank(&merging, call, result.parts, rank);
    if (status == SEEDD_OK)
        status =
            merger_encode(&merging.merger, merging.first->seed, merging.first->marks, state, size);
    merger_release(&merging.merger);
    message_free(merging.first);
    message_free(merging.latest);
    exchange_release(&result);
    return status;
}

seedd_status seedd_job_save_state(seedd_job *job, void **state, size_t *size) {
    struct call call;
    uint8_t *bytes = nullptr;
    seedd_status status = begin_with_all_ranks(&call, job, "save_state");
    if (status == SEEDD_OK)
        status = state && size ? save(&call, &bytes, size)
                               : FAIL(SEEDD_ERROR_ARGUMENT, "the place for the state is NULL");
    status = call_end(&call, status);
    if (state)
        *state = status == SEEDD_OK ? bytes : nullptr;
    if (!state || status != SEEDD_OK)
        free(bytes);
    return status;
}

/* The state ends with its checksum. */
static seedd_status check_all_load_the_same(struct call *call, const uint8_t *state, size_t size) {
    struct exchange_part mine = {state + size - sizeof(uint64_t), sizeof(uint64_t)};
    struct exchange_result result;
    TRY(call_gather(call, mine, -1, &result));
    seedd_status status = SEEDD_OK;
    for (int32_t rank = 0; status == SEEDD_OK && rank < call->group.size; rank++) {
        if (result.parts[rank].size != mine.size)
            status = call_out_of_step(call, rank);
        else if (memcmp(result.parts[rank].data, result.parts[0].data, mine.size) != 0)
            status = FAIL(SEEDD_ERROR_MISMATCH, "rank %d loads another state than rank 0", rank);
    }
    exchange_release(&result);
    return status;
}

static bool is_first_on_node(const seedd_job *job) {
    const Wire__Joined *joined = job->session.joined->joined;
    return job->rank == (joined->n_local_ranks ? joined->local_ranks[0] : 0);
}

/* Marks only rise, so doing this before the seed is refused costs a gap at most. */
static seedd_status raise_marks(const seedd_job *job, const Wire__SavedJob *saved) {
    Wire__SeededJob seeded = name_with_seed(job, saved->seed);
    Wire__Request request = REQUEST(RAISE_MARKS, raise_marks, &seeded);
    for (size_t sent = 0; sent < saved->n_marks; sent += seeded.n_marks) {
        seeded.marks = saved->marks + sent;
        seeded.n_marks = 0;
        for (size_t bytes = 0;
             bytes < LIMIT_REQUEST_BYTES / 2 && sent + seeded.n_marks < saved->n_marks;)
            bytes += sizeof(Wire__Mark) + strlen(seeded.marks[seeded.n_marks++]->lease);
        TRY(ask(job, &request, WIRE__REPLY__BODY__NOT_SET, nullptr));
    }
    return SEEDD_OK;
}

/* All that can fail. The marks come before the seed, with which workers lease at once. */
static seedd_status prepare_load(struct call *call, const void *state, size_t size,
                                 Wire__SavedJob **saved, Wire__Offsets **offsets) {
    seedd_job *job = call->job;
    if (!state)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the state is NULL");
    TRY(saved_job_decode(state, size, saved));
    TRY(saved_job_offsets(*saved, job->plan, job->rank, offsets));
    TRY(stream_table_prepare(job->streams, *offsets));
    TRY(check_all_load_the_same(call, state, size));
    if (!is_first_on_node(job))
        return SEEDD_OK;
    TRY(raise_marks(job, *saved));
    return record_seed(job, (*saved)->seed);
}

seedd_status seedd_job_load_state(seedd_job *job, const void *state, size_t size) {
    struct call call;
    Wire__SavedJob *saved = nullptr;
    Wire__Offsets *offsets = nullptr;
    seedd_status status = begin_with_all_ranks(&call, job, "load_state");
    if (status == SEEDD_OK)
        status = prepare_load(&call, state, size, &saved, &offsets);
    status = call_end(&call, status);
    if (status == SEEDD_OK && offsets) {
        stream_table_restore(job->streams, offsets);
        take_seed(job, offsets->seed);
    }
    message_free(offsets);
    message_free(saved);
    return status;
}
