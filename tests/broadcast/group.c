#include <sanitizer/lsan_interface.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/broadcast/support.h"
#include "tests/support/daemon.h"
#include "tests/support/ranks.h"

enum {
    MOST_RANKS = 8
};

struct run {
    struct group_test test;
    int size;
    void (*body)(seedd_job *job, int rank);
    atomic_int *joined;
};

static void run_rank(int rank, void *context) {
    const struct run *run = context;
    const seedd_axis mesh[] = {{"dp", run->test.dp}, {"tp", run->test.tp}};
    seedd_job_options options = rank_options(rank, run->size);
    options.mesh = mesh;
    options.axis_count = run->test.tp ? 2 : 1;
    options.interrupted = run->test.interrupted;
    seedd_job *job = nullptr;
    REQUIRE_OK(seedd_job_join(&options, &job));
    ++*run->joined;
    ranks_await(run->joined, run->size);
    run->body(job, rank);
    /* A rank that left early could be taken for the one that was killed. */
    ++*run->joined;
    ranks_await(run->joined, 2 * run->size - __builtin_popcount(run->test.killed));
    seedd_job_close(job);
#ifdef __SANITIZE_ADDRESS__
    if (!run->test.threads)
        __lsan_do_leak_check();
#endif
}

static void run_processes(struct run *run) {
    pid_t processes[MOST_RANKS];
    for (int rank = 0; rank < run->size; rank++)
        processes[rank] = rank_start(rank, run_rank, run);
    /* In the order that they end, since the others would wait for one that has failed. */
    for (int ended = 0; ended < run->size; ended++) {
        int status = 0;
        pid_t process = wait(&status);
        int rank = 0;
        while (rank < run->size && processes[rank] != process)
            rank++;
        REQUIRE(rank < run->size && status == (run->test.killed >> rank & 1 ? SIGKILL : 0),
                "rank %d ended with status %#x", rank, status);
    }
}

void run_group(struct group_test test, void (*body)(seedd_job *job, int rank)) {
    struct run run = {test, test.dp * (test.tp ? test.tp : 1), body, ranks_share(sizeof(int))};
    /* Away from the build folder, on a GPU machine, the library finds a daemon in its usual way. */
    bool own_daemon = access(SEEDD_PROGRAM, X_OK) == 0;
    if (own_daemon)
        daemon_start();
    if (test.threads)
        ranks_run_threads(run.size, run_rank, &run);
    else
        run_processes(&run);
    if (own_daemon)
        daemon_stop();
}
