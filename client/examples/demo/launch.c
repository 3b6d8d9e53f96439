#include "launch.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "allreduce.h"
#include "check.h"
#include "network.h"

static void wait_for(pid_t process, const char *what) {
    int status = 0;
    if (waitpid(process, &status, 0) < 0)
        err(EXIT_TROUBLE, "cannot wait for %s", what);
    if (WIFSIGNALED(status))
        errx(EXIT_TROUBLE, "%s was ended by signal %d", what, WTERMSIG(status));
    if (status != 0)
        errx(EXIT_TROUBLE, "%s failed", what);
}

static void start_rank(const struct settings *settings, struct run *run, int rank) {
    pid_t parent = getpid();
    pid_t child = fork();
    if (child < 0)
        err(EXIT_TROUBLE, "cannot start rank %d", rank);
    if (child > 0)
        return;
    /* The parent exits at the first rank that fails. The rest would wait for that one forever. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == parent)
        rank_train(settings, run, rank);
    exit(EXIT_SUCCESS);
}

struct run launch_run(const struct settings *settings, int ranks, bool cpu_only) {
    struct run *run = allocate_shared(sizeof *run);
    run->ranks = ranks;
    run->cpu_only = cpu_only;
    snprintf(run->job, sizeof run->job, "demo-%d-%d%s", getpid(), ranks, cpu_only ? "-cpu" : "");
    run->allreduce = allreduce_create(ranks, network_plan(&settings->train).size + 1);
    run->losses = allocate_shared(settings->steps * sizeof *run->losses);
    run->samples = allocate_shared(settings->steps * GLOBAL_BATCH * sizeof *run->samples);

    printf("Training on %d rank%s as the job %s\n", ranks, ranks == 1 ? "" : "s", run->job);
    fflush(stdout);
    for (int rank = 0; rank < ranks; rank++)
        start_rank(settings, run, rank);
    for (int rank = 0; rank < ranks; rank++)
        wait_for(-1, "a rank");
    return *run;
}

void launch_seedctl_show(const char *seedctl, const char *job) {
    printf("\n$ seedctl show %s\n", job);
    fflush(stdout);
    pid_t child = 0;
    const char *arguments[] = {seedctl, "show", job, nullptr};
    errno = posix_spawnp(&child, seedctl, nullptr, nullptr, (char **)arguments, environ);
    if (errno)
        err(EXIT_TROUBLE, "cannot run %s", seedctl);
    wait_for(child, "seedctl");
}
