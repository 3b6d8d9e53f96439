/* races [ROUNDS]: the client's threads at their busiest, for ThreadSanitizer. It is a plain
 * program, since Criterion's runner does not survive that. */
#include <signal.h>

#include <seedd.h>

#include "tests/support/daemon.h"
#include "tests/support/ranks.h"

enum {
    RANKS = 3,
    THREADS = 3,
    DRAWS = 40,
    LARGE = 1 << 19 /* enough for the library's own threads */
};

static seedd_tensor vector(float *values, int64_t count) {
    return (seedd_tensor){.data = values, .dtype = SEEDD_F32, .ndim = 1, .shape = {count}};
}

static void draw(seedd_generator *generator, int64_t count) {
    seedd_tensor out = vector(malloc(count * sizeof(float)), count);
    require_ok(seedd_generator_uniform(generator, &out, 0, 1, nullptr));
    free(out.data);
}

static void share_generator(int thread, void *generator) {
    for (int at = 0; at < DRAWS; at++) {
        draw(generator, at == thread ? LARGE : 8);
        char state[8192];
        size_t size;
        seedd_generator *clone;
        require_ok(seedd_generator_get_state(generator, state, sizeof state, &size));
        require_ok(seedd_generator_clone(generator, &clone));
        require_ok(seedd_generator_set_state(clone, state, size));
        seedd_generator_close(clone);
    }
}

static void share_generators(void) {
    seedd_generator *philox, *torch;
    require_ok(seedd_generator_create(1, nullptr, &philox));
    require_ok(seedd_generator_create_torch(1, &torch));
    ranks_run_threads(THREADS, share_generator, philox);
    ranks_run_threads(THREADS, share_generator, torch);
    uint64_t offset;
    require_ok(seedd_generator_get_offset(philox, &offset));
    require(offset == (uint64_t)THREADS * DRAWS);
    seedd_generator_close(philox);
    seedd_generator_close(torch);
}

static void broadcast(seedd_job *job) {
    seedd_named_tensor weights = {.name = "w",
                                  .tensor = vector(malloc(LARGE * sizeof(float)), LARGE)};
    require_ok(seedd_generator_normal(nullptr, &weights.tensor, 0, 1, nullptr));
    require_ok(seedd_job_broadcast(job, &weights, 1, nullptr));
    require_ok(seedd_job_verify(job, &weights, 1, nullptr));
    free(weights.tensor.data);
}

struct shared_rank {
    seedd_job *job;
    atomic_int ready;
};

/* Thread 0 closes the job while the others draw and seek. */
static void share_rank(int thread, void *context) {
    struct shared_rank *rank = context;
    seedd_job_bind_thread(rank->job);
    if (thread == 0)
        broadcast(rank->job);
    for (int at = 0; at < DRAWS; at++) {
        char name[32];
        snprintf(name, sizeof name, "stream %d", at / 2);
        seedd_generator *stream;
        require_ok(seedd_job_stream(rank->job, name, nullptr, 0, &stream));
        require_ok(seedd_generator_seek(stream, at));
        draw(stream, 8);
        draw(nullptr, 8);
        seedd_generator_close(stream);
    }
    seedd_generator *kept;
    require_ok(seedd_job_stream(rank->job, "kept", nullptr, 0, &kept));
    rank->ready++;
    ranks_await(&rank->ready, THREADS);
    if (thread == 0)
        seedd_job_close(rank->job);
    for (int at = 0; at < 20 * DRAWS; at++) {
        require_ok(seedd_generator_seek(kept, at));
        draw(kept, 8);
    }
    seedd_generator_close(kept);
}

static void run_rank(int rank, void *unused) {
    (void)unused;
    ranks_run_threads(THREADS, share_rank, &(struct shared_rank){.job = rank_join(rank, RANKS)});
}

int main(int count, char **words) {
    setenv("SEEDD_THREADS", "3", 1);
    daemon_start();
    for (long rounds = count > 1 ? strtol(words[1], nullptr, 10) : 1; rounds > 0; rounds--) {
        share_generators();
        ranks_run_threads(RANKS, run_rank, nullptr);
        /* Every thread's first seek now tries to register the rank again. */
        struct shared_rank alone = {.job = rank_join(0, 1)};
        daemon_end(SIGKILL);
        daemon_start();
        ranks_run_threads(THREADS, share_rank, &alone);
    }
    daemon_stop();
    return 0;
}
