#include "kernels/cpu/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Parts [first, end). Its thread hands half on, so starting n threads takes log n steps. */
struct task {
    void (*work)(void *context, int part, int parts);
    void *context;
    int first, end, parts;
};

static void *run_task(void *argument) { /* NOLINT(misc-no-recursion): at most 8 deep */
    struct task mine = *(struct task *)argument;
    if (mine.end - mine.first == 1) {
        mine.work(mine.context, mine.first, mine.parts);
        return nullptr;
    }
    struct task other = mine;
    mine.end = other.first = (mine.first + mine.end) / 2;

    /* The program's signals are not for our threads. */
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    bool started = pthread_create(&thread, nullptr, run_task, &other) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);

    run_task(&mine);
    if (started)
        pthread_join(thread, nullptr);
    else
        run_task(&other);
    return nullptr;
}

void parallel_run(void (*work)(void *context, int part, int parts), void *context, int parts) {
    run_task(&(struct task){work, context, 0, parts, parts});
}

/* -1 if the variable is unset or empty, 0 if it is no positive number. OpenMP allows a list. */
static long read_count(const char *variable) {
    const char *text = getenv(variable);
    if (!text || !*text)
        return -1;
    char *end = nullptr;
    long count = strtol(text, &end, 10);
    end += strspn(end, " \t\r\n");
    return count > 0 && (*end == '\0' || *end == ',') ? count : 0;
}

int parallel_thread_limit(void) {
    long limit = read_count("SEEDD_THREADS");
    if (limit < 0) {
        cpu_set_t allowed;
        long processors = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                              : MOST_THREADS;
        limit = read_count("OMP_NUM_THREADS");
        limit = limit > 0 ? limit : read_count("SLURM_CPUS_PER_TASK");
        limit = limit > 0 && limit < processors ? limit : processors;
    }
    return limit < MOST_THREADS ? (int)limit : MOST_THREADS;
}
