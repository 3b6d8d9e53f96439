#include "client/job/launcher.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "proto/error.h"

struct launcher {
    const char *rank;
    const char *world_size;
    const char *local_size;
    seedd_status (*read_local_size)(const char *variable, int32_t *size);
    const char *token[3];
    const char *node_token[3]; /* these may differ between the nodes of one launch */
};

static const char *variable_value(const char *variable) {
    const char *value = getenv(variable);
    return value && *value ? value : nullptr;
}

/* Consumes a decimal number. */
static bool scan_count(const char **text, int32_t *count) {
    if (**text < '0' || **text > '9')
        return false;
    char *end;
    long long value = strtoll(*text, &end, 10);
    *text = end;
    *count = (int32_t)value;
    return value <= INT32_MAX;
}

static seedd_status read_count(const char *variable, int32_t *count) {
    const char *value = variable_value(variable);
    if (!value)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the launcher did not set %s", variable);
    const char *rest = value;
    if (!scan_count(&rest, count) || *rest)
        return FAIL(SEEDD_ERROR_ARGUMENT, "%s is \"%s\", which is not a count", variable, value);
    return SEEDD_OK;
}

/* Slurm lists every node's count, as in "8(x3),4". */
static seedd_status read_slurm_local_size(const char *variable, int32_t *size) {
    int32_t node;
    TRY(read_count("SLURM_NODEID", &node));
    const char *rest = variable_value(variable);
    while (scan_count(&rest, size)) {
        int32_t nodes = 1;
        if (strncmp(rest, "(x", 2) == 0) {
            rest += 2;
            if (!scan_count(&rest, &nodes) || *rest++ != ')')
                break;
        }
        if (node < nodes)
            return SEEDD_OK;
        node -= nodes;
        if (*rest++ != ',')
            break;
    }
    return FAIL(SEEDD_ERROR_ARGUMENT, "%s is \"%s\", which has no count for this node", variable,
                variable_value(variable));
}

static const struct launcher launchers[] = {
    {"RANK",
     "WORLD_SIZE",
     "LOCAL_WORLD_SIZE",
     read_count,
     {"TORCHELASTIC_RUN_ID"},
     {"TORCHELASTIC_RESTART_COUNT", "GROUP_RANK"}},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     "OMPI_COMM_WORLD_LOCAL_SIZE",
     read_count,
     {"PMIX_NAMESPACE"},
     {0}},
    /* A batch script has SLURM_PROCID and SLURM_NTASKS too, but only srun starts ranks. */
    {"SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     "SLURM_STEP_TASKS_PER_NODE",
     read_slurm_local_size,
     {"SLURM_STEP_ID", "SLURM_RESTART_COUNT"},
     {0}},
};

static void add_to_token(struct text *token, const char *const *variables) {
    for (; *variables; variables++) {
        const char *value = variable_value(*variables);
        if (value)
            text_append(token, "%s%s=%s", token->length ? " " : "", *variables, value);
    }
}

/* A launcher of another world size started something else, such as torchrun itself. */
static seedd_status read_launcher(const struct launcher *launcher, struct launch *launch) {
    int32_t world_size;
    if (!variable_value(launcher->world_size) || !variable_value(launcher->rank))
        return SEEDD_OK;
    TRY(read_count(launcher->world_size, &world_size));
    if (launch->world_size == 0) {
        if (world_size == 0)
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s is 0", launcher->world_size);
        launch->world_size = world_size;
        TRY(read_count(launcher->rank, &launch->rank));
    }
    if (world_size != launch->world_size)
        return SEEDD_OK;
    add_to_token(&launch->shared_token, launcher->token);
    add_to_token(&launch->token, launcher->token);
    add_to_token(&launch->token, launcher->node_token);
    if (launch->local_size == 0 && variable_value(launcher->local_size))
        TRY(launcher->read_local_size(launcher->local_size, &launch->local_size));
    return SEEDD_OK;
}

seedd_status launcher_read(int32_t rank, int32_t world_size, struct launch *launch) {
    *launch = (struct launch){.rank = world_size ? rank : 0, .world_size = world_size};
    /* These also tell apart launches whose ranks are numbered by hand. */
    add_to_token(&launch->token,
                 (const char *[]){"SLURM_JOB_ID", "MASTER_ADDR", "MASTER_PORT", nullptr});
    launch->shared_token = launch->token;
    /* Containers that share a daemon may each have a torchrun on the same port. */
    struct stat network;
    if (variable_value("TORCHELASTIC_RUN_ID") && stat("/proc/self/ns/net", &network) == 0)
        text_append(&launch->token, " net=%ju", (uintmax_t)network.st_ino);

    for (size_t at = 0; at < sizeof launchers / sizeof *launchers; at++)
        TRY(read_launcher(&launchers[at], launch));
    if (launch->world_size == 0)
        launch->world_size = 1;
    if (launch->local_size == 0)
        launch->local_size = launch->world_size;
    return SEEDD_OK;
}

const char *launcher_job_name(void) {
    const char *name = variable_value("SEEDD_JOB");
    if (!name && (name = variable_value("TORCHELASTIC_RUN_ID")) && strcmp(name, "none") == 0)
        name = nullptr;
    if (!name)
        name = variable_value("SLURM_JOB_NAME");
    return name ? name : program_invocation_short_name;
}
