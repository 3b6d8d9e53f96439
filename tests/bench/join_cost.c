/* join_cost RANKS RUNS: the ranks, which are threads, join a job and gather once, RUNS times over.
 * It prints the best seconds for a join and for a gather. */
#include <math.h>
#include <pthread.h>
#include <sys/resource.h>

#include "client/job/exchange.h"
#include "client/job/wait.h"
#include "tests/support/ranks.h"

enum {
    MANIFEST_BYTES = 16 << 10
};

struct bench {
    int ranks, runs;
    pthread_barrier_t barrier;
    double mark, join_seconds, gather_seconds;
};

static void lap(struct bench *bench, int rank, double *best) {
    pthread_barrier_wait(&bench->barrier);
    if (rank == 0) {
        if (best)
            *best = fmin(*best, wait_now() - bench->mark);
        bench->mark = wait_now();
    }
    pthread_barrier_wait(&bench->barrier);
}

static void run_rank(int rank, void *context) {
    static const char manifest[MANIFEST_BYTES];
    struct bench *bench = context;
    for (int run = 0; run < bench->runs; run++) {
        lap(bench, rank, nullptr);
        seedd_job *job = rank_join(rank, bench->ranks);
        lap(bench, rank, &bench->join_seconds);
        struct group group;
        struct exchange_result result;
        require_ok(group_create(job, (const char *[]){"dp"}, 1, &group));
        lap(bench, rank, nullptr);
        require_ok(exchange_gather(job, &group, "bench",
                                   (struct exchange_part){manifest, sizeof manifest}, -1,
                                   exchange_deadline(job, 0), &result));
        exchange_release(&result);
        group_release(&group);
        lap(bench, rank, &bench->gather_seconds);
        seedd_job_close(job);
    }
}

int main(int count, char **words) {
    require(count == 3);
    struct bench bench = {.ranks = (int)strtol(words[1], nullptr, 10),
                          .runs = (int)strtol(words[2], nullptr, 10),
                          .join_seconds = INFINITY,
                          .gather_seconds = INFINITY};
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    pthread_barrier_init(&bench.barrier, nullptr, bench.ranks);
    ranks_run_threads(bench.ranks, run_rank, &bench);
    printf("%g %g\n", bench.join_seconds, bench.gather_seconds);
    return 0;
}
