#include <errno.h>

#include <seedd.h>

#include "client/job/exchange.h"
#include "client/job/launcher.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/ranks.h"

TestSuite(launchers, .init = daemon_start, .fini = daemon_stop, .timeout = 60);

/* Replaces the environment with words such as "RANK=1 WORLD_SIZE=2". */
static void set_environment(const char *words) {
    char copy[512];
    snprintf(copy, sizeof copy, "%s", words);
    clearenv();
    setenv("SEEDD_SOCKET", test_daemon.socket, 1);
    for (char *rest = copy, *word; (word = strsep(&rest, " ")) && *word;) {
        const char *name = strsep(&word, "=");
        setenv(name, word, 1);
    }
}

#define SRUN "SLURM_PROCID=9 SLURM_STEP_NUM_TASKS=13 SLURM_STEP_TASKS_PER_NODE=4(x2),3,2 "

Test(launchers, each_gives_rank_world_size_local_size_and_name) {
    static const struct {
        const char *environment;
        int rank, world_size, local_size;
        const char *name;
    } cases[] = {
        {"", 0, 1, 1, nullptr},
        {"RANK=5 WORLD_SIZE=8 LOCAL_WORLD_SIZE=4 TORCHELASTIC_RUN_ID=none", 5, 8, 4, nullptr},
        {"RANK=1 WORLD_SIZE=2 TORCHELASTIC_RUN_ID=id SLURM_JOB_NAME=s", 1, 2, 2, "id"},
        {"OMPI_COMM_WORLD_RANK=2 OMPI_COMM_WORLD_SIZE=6 OMPI_COMM_WORLD_LOCAL_SIZE=3 SEEDD_JOB=j",
         2, 6, 3, "j"},
        {SRUN "SLURM_NODEID=1 SLURM_JOB_NAME=s", 9, 13, 4, "s"},
        {SRUN "SLURM_NODEID=2 SLURM_JOB_NAME=s SEEDD_JOB=j", 9, 13, 3, "j"},
        /* A batch script; torchrun under srun; a script that copies Slurm's rank for torch. */
        {"SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_JOB_NAME=s", 0, 1, 1, "s"},
        {SRUN "SLURM_NODEID=0 RANK=3 WORLD_SIZE=26 LOCAL_WORLD_SIZE=2 SEEDD_JOB=j", 3, 26, 2, "j"},
        {SRUN "SLURM_NODEID=3 RANK=12 WORLD_SIZE=13 SEEDD_JOB=j", 12, 13, 2, "j"}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        set_environment(cases[at].environment);
        struct launch launch;
        assert_ok(launcher_read(0, 0, &launch));
        cr_assert(launch.rank == cases[at].rank && launch.world_size == cases[at].world_size &&
                      launch.local_size == cases[at].local_size,
                  "%s", cases[at].environment);
        cr_assert_str_eq(launcher_job_name(),
                         cases[at].name ? cases[at].name : program_invocation_short_name);
    }
}

Test(launchers, a_bad_variable_is_named) {
    static const char *const cases[][2] = {
        {"RANK=1x WORLD_SIZE=2", "RANK is \"1x\""},
        {"RANK=0 WORLD_SIZE=-2", "WORLD_SIZE is \"-2\""},
        {"RANK=0 WORLD_SIZE=0", "WORLD_SIZE is 0"},
        {"RANK=0 WORLD_SIZE=4294967297", "WORLD_SIZE is \"4294967297\""},
        {"RANK=2 WORLD_SIZE=2", "rank 2 is out of range"},
        {"RANK=0 WORLD_SIZE=2 LOCAL_WORLD_SIZE=3", "is to have 3 ranks"},
        {SRUN "SLURM_NODEID=4", "no count for this node"}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        set_environment(cases[at][0]);
        seedd_job *job;
        assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_ARGUMENT, cases[at][1]);
    }
}

struct launches {
    const char *variable;
    atomic_int joined;
    uint64_t seeds[4];
};

static void join_one_of_two_launches(int process, void *context) {
    struct launches *launches = context;
    char environment[256];
    int rank = process % 2;
    snprintf(environment, sizeof environment,
             "RANK=%d WORLD_SIZE=2 SLURM_PROCID=%d SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=%d "
             "OMPI_COMM_WORLD_SIZE=2 %s=%d",
             rank, rank, rank, launches->variable, process / 2);
    set_environment(environment);
    seedd_job *job;
    require_ok(seedd_job_join(nullptr, &job));
    launches->seeds[process] = seedd_job_seed(job);
    launches->joined++;
    ranks_await(&launches->joined, 4);
    seedd_job_close(job);
}

Test(launchers, launches_with_one_name_do_not_mix) {
    static const char *const variables[] = {"MASTER_PORT",   "TORCHELASTIC_RESTART_COUNT",
                                            "SLURM_JOB_ID",  "SLURM_RESTART_COUNT",
                                            "SLURM_STEP_ID", "PMIX_NAMESPACE"};
    for (size_t at = 0; at < sizeof variables / sizeof *variables; at++) {
        struct launches *launches = ranks_share(sizeof *launches);
        launches->variable = variables[at];
        ranks_run_processes(4, join_one_of_two_launches, launches);
        const uint64_t *seeds = launches->seeds;
        cr_assert(seeds[0] == seeds[1] && seeds[2] == seeds[3] && seeds[0] != seeds[2]);
    }
}

static seedd_status gather_over(seedd_job *job, const char *axis) {
    struct group group;
    struct exchange_result result;
    require_ok(group_create(job, &axis, 1, &group));
    seedd_status status = exchange_gather(job, &group, "broadcast", (struct exchange_part){}, -1,
                                          exchange_deadline(job, 0), &result);
    exchange_release(&result);
    group_release(&group);
    return status;
}

struct node {
    int first_rank, local_size;
    seedd_address addresses[4];
};

static void join_on_node(int local_rank, void *context) {
    struct node *node = context;
    int rank = node->first_rank + local_rank;
    char environment[128];
    snprintf(environment, sizeof environment, "RANK=%d WORLD_SIZE=4 LOCAL_WORLD_SIZE=%d", rank,
             node->local_size);
    set_environment(environment);
    seedd_job_options options = rank_options(0, 0);
    options.mesh = (seedd_axis[]){{"dp", 2}, {"tp", 2}};
    options.axis_count = 2;
    seedd_job *job;
    if (node->local_size < 4)
        require_fails(seedd_job_join(&options, &job), SEEDD_ERROR_UNSUPPORTED, "explicit seed");
    options.seed = &(uint64_t){7};
    require_ok(seedd_job_join(&options, &job));
    require_ok(seedd_generator_get_address(nullptr, &node->addresses[rank]));
    require_ok(gather_over(job, "tp"));
    if (node->local_size < 4)
        require_fails(gather_over(job, "dp"), SEEDD_ERROR_UNSUPPORTED, "other nodes");
    seedd_job_close(job);
}

Test(launchers, across_nodes_streams_are_right_and_what_needs_agreement_is_refused) {
    struct node *nodes = ranks_share(2 * sizeof *nodes);
    nodes[0] = (struct node){.first_rank = 0, .local_size = 4};
    nodes[1] = (struct node){.first_rank = 2, .local_size = 2};
    ranks_run_processes(4, join_on_node, &nodes[0]);
    ranks_run_processes(2, join_on_node, &nodes[1]);
    cr_assert_arr_eq(nodes[1].addresses + 2, nodes[0].addresses + 2, 2 * sizeof(seedd_address));
}
