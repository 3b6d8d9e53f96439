#include "client/job/job.h"

#include <stdlib.h>
#include <string.h>

#include "client/generator/stream_table.h"
#include "client/job/launcher.h"
#include "client/job/lent.h"
#include "client/job/lent_join.h"
#include "client/options.h"
#include "client/state/job_state.h"
#include "proto/error.h"

static seedd_status adopt_plan(seedd_job *job, const Wire__Plan *plan) {
    job->plan = message_copy(&plan->base);
    if (!job->plan)
        return SEEDD_ERROR_MEMORY;
    for (size_t at = 0; at < plan->n_mesh; at++)
        job->mesh[at] = (seedd_axis){job->plan->mesh[at]->name, job->plan->mesh[at]->size};
    plan_coordinates(plan, job->rank, job->coordinates);
    return SEEDD_OK;
}

static seedd_status make_plan(seedd_job *job, const seedd_job_options *options) {
    struct launch launch;
    TRY(launcher_read(options->rank, options->world_size, &launch));
    if (!options->mesh && options->axis_count > 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "axis_count is %zu, but the mesh is NULL",
                    options->axis_count);
    const seedd_axis *mesh = options->mesh ? options->mesh : &(seedd_axis){"dp", launch.world_size};

    Wire__Axis axes[LIMIT_MESH_AXES];
    Wire__Axis *axis_list[LIMIT_MESH_AXES];
    Wire__Plan plan = WIRE__PLAN__INIT;
    plan.name = (char *)(options->name ? options->name : launcher_job_name());
    plan.token = launch.token.bytes;
    plan.shared_token = launch.shared_token.bytes;
    plan.world_size = launch.world_size;
    plan.local_size = launch.local_size;
    plan.seed_given = options->seed != nullptr;
    plan.seed = options->seed ? *options->seed : 0;
    plan.lent = job->lent != nullptr;
    plan.mesh = axis_list;
    plan.n_mesh = options->mesh ? options->axis_count : 1;
    for (size_t at = 0; at < plan.n_mesh && plan.n_mesh <= LIMIT_MESH_AXES; at++) {
        wire__axis__init(axis_list[at] = &axes[at]);
        axes[at].name = (char *)mesh[at].name;
        axes[at].size = mesh[at].size;
    }
    job->rank = launch.rank;
    TRY(plan_check(&plan, job->rank));
    return adopt_plan(job, &plan);
}

static void on_seek(void *session) {
    session_keep_registered(session);
}

/* `lent_call` is NULL unless collectives are lent. */
static seedd_status start(seedd_job *job, const seedd_job_options *options,
                          struct call *lent_call) {
    struct wait wait = job_wait(job, exchange_deadline(job, 0));
    if (options->refusal)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s", options->refusal);
    TRY(make_plan(job, options));
    TRY(endpoint_choose(options->socket, &job->session.endpoint));
    if (lent_call)
        TRY(lent_join_settle(lent_call));
    TRY(session_join(&job->session, job->plan, job->rank, options->replace, &wait));
    job->plan->seed = job->session.joined->joined->seed;

    struct stream_table_config config = {.seed = job->plan->seed,
                                         .mesh = job->mesh,
                                         .coordinates = job->coordinates,
                                         .axis_count = job->plan->n_mesh,
                                         .on_seek = on_seek,
                                         .context = &job->session};
    TRY(stream_table_create(&config, &job->streams));
    TRY(job_state_start(job, options));
    return session_attach(&job->session, stream_table_page(job->streams), &wait);
}

static seedd_status start_lent(seedd_job *job, seedd_job_options options) {
    if (options.replace)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "a rank cannot be replaced over lent collectives: start all ranks again");
    TRY(lent_create(options.collectives, &job->lent));
    if (options.world_size == 0) {
        options.rank = options.collectives->rank;
        options.world_size = options.collectives->world_size;
    }
    struct call call;
    TRY(lent_join_begin(&call, job));
    return lent_join_end(&call, start(job, &options, &call));
}

seedd_status seedd_job_join(const seedd_job_options *given, seedd_job **result) {
    if (!result)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the place for the job is NULL");
    *result = nullptr;
    seedd_job_options options;
    TRY(options_read(given, &options, sizeof options));
    if (!(options.timeout >= 0))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the timeout is %g seconds", options.timeout);

    seedd_job *job = calloc(1, sizeof *job);
    if (!job)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a job");
    job->timeout = options.timeout > 0 ? options.timeout : WAIT_DEFAULT_SECONDS;
    job->interrupt.interrupted = options.interrupted;
    job->interrupt.context = options.interrupted_context;
    session_init(&job->session);
    seedd_status status =
        options.collectives ? start_lent(job, options) : start(job, &options, nullptr);
    if (status == SEEDD_OK)
        *result = job;
    else
        seedd_job_close(job);
    return status;
}

void seedd_job_close(seedd_job *job) {
    if (!job)
        return;
    if (job->broadcast.release)
        job->broadcast.release(job->broadcast.data);
    /* Leaving needs the page, and the table's seeks need the session. */
    session_leave(&job->session);
    if (job->streams)
        stream_table_close(job->streams);
    seedd_leases_close(job->leases);
    session_release(&job->session);
    lent_destroy(job->lent);
    message_free(job->plan);
    free(job);
}

struct wait job_wait(const seedd_job *job, double deadline) {
    struct wait wait = job->interrupt;
    wait.deadline = deadline;
    return wait;
}

seedd_status job_find_axis(const seedd_job *job, const char *name, size_t *axis) {
    if (!name)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the axis name is NULL");
    for (*axis = 0; *axis < job->plan->n_mesh; ++*axis) {
        if (strcmp(job->mesh[*axis].name, name) == 0)
            return SEEDD_OK;
    }
    struct text mesh = {};
    plan_describe_mesh(job->plan, &mesh);
    return FAIL(SEEDD_ERROR_ARGUMENT, "the mesh %s has no axis \"%s\"", mesh.bytes, name);
}

const char *seedd_job_name(const seedd_job *job) {
    return job->plan->name;
}

uint64_t seedd_job_seed(const seedd_job *job) {
    return job->plan->seed;
}

int32_t seedd_job_rank(const seedd_job *job) {
    return job->rank;
}

int32_t seedd_job_world_size(const seedd_job *job) {
    return job->plan->world_size;
}

const seedd_axis *seedd_job_mesh(const seedd_job *job, size_t *axis_count) {
    *axis_count = job->plan->n_mesh;
    return job->mesh;
}

seedd_status seedd_job_coordinate(const seedd_job *job, const char *axis, int32_t *coordinate) {
    if (!job || !coordinate)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the job or the place for the coordinate is NULL");
    size_t index;
    TRY(job_find_axis(job, axis, &index));
    *coordinate = job->coordinates[index];
    return SEEDD_OK;
}

seedd_status seedd_job_stream(seedd_job *job, const char *name, const char *const *varies,
                              size_t varies_count, seedd_generator **generator) {
    if (!job)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the job is NULL");
    return stream_table_open(job->streams, name, varies, varies_count, generator);
}

seedd_generator *seedd_job_generator(seedd_job *job) {
    return stream_table_default(job->streams);
}

void seedd_job_bind_thread(seedd_job *job) {
    stream_table_bind_thread(job ? job->streams : nullptr);
}

struct job_attachment *job_broadcast_attachment(seedd_job *job) {
    return &job->broadcast;
}

struct lent *job_lent(const seedd_job *job) {
    return job->lent;
}
