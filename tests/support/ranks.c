#include "tests/support/ranks.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

struct rank_thread {
    pthread_t thread;
    int rank;
    rank_body *body;
    void *context;
};

static void *run_thread(void *argument) {
    struct rank_thread *self = argument;
    self->body(self->rank, self->context);
    return nullptr;
}

void ranks_run_threads(int count, rank_body *body, void *context) {
    struct rank_thread *threads = calloc(count, sizeof *threads);
    for (int rank = 0; rank < count; rank++) {
        threads[rank] = (struct rank_thread){.rank = rank, .body = body, .context = context};
        require(pthread_create(&threads[rank].thread, nullptr, run_thread, &threads[rank]) == 0);
    }
    for (int rank = 0; rank < count; rank++)
        pthread_join(threads[rank].thread, nullptr);
    free(threads);
}

pid_t rank_start(int rank, rank_body *body, void *context) {
    pid_t process = fork();
    require(process >= 0);
    if (process > 0)
        return process;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    body(rank, context);
    _exit(0);
}

void rank_finish(pid_t process) {
    int status;
    require(waitpid(process, &status, 0) == process && status == 0);
}

void rank_kill(pid_t process) {
    int status;
    require(kill(process, SIGKILL) == 0 && waitpid(process, &status, 0) == process);
    require(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void ranks_run_processes(int count, rank_body *body, void *context) {
    pid_t *processes = calloc(count, sizeof *processes);
    for (int rank = 0; rank < count; rank++)
        processes[rank] = rank_start(rank, body, context);
    for (int rank = 0; rank < count; rank++)
        rank_finish(processes[rank]);
    free(processes);
}

void *ranks_share(size_t bytes) {
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED);
    return memory;
}

void ranks_await(atomic_int *counter, int value) {
    while (*counter < value)
        usleep(2000);
}

seedd_job_options rank_options(int rank, int world_size) {
    return (seedd_job_options){.size = sizeof(seedd_job_options),
                               .name = "test",
                               .rank = rank,
                               .world_size = world_size,
                               .timeout = 50};
}

seedd_job *rank_join(int rank, int world_size) {
    seedd_job_options options = rank_options(rank, world_size);
    seedd_job *job;
    require_ok(seedd_job_join(&options, &job));
    return job;
}
