/* Jobs whose ranks a test drives from its own thread, with draws that need no kernel. */
#pragma once

#include <seedd.h>

#include "tests/support/daemon.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"
#include "tests/support/streams.h"

static seedd_job *jobs[4];
static int job_size;
static uint64_t job_seed = 42;

static inline void join_scripted(int rank, void *unused) {
    (void)unused;
    seedd_job_options options = rank_options(rank, job_size);
    options.seed = &job_seed;
    require_ok(seedd_job_join(&options, &jobs[rank]));
}

static inline void start_job(int world_size) {
    job_size = world_size;
    ranks_run_threads(world_size, join_scripted, nullptr);
}

static inline void end_job(void) {
    for (int rank = 0; rank < job_size; rank++)
        seedd_job_close(jobs[rank]);
    seedctl_await("show", "test", "state", "ended");
}

struct draws {
    const char *stream; /* "noise" unless it is set */
    uint64_t first_step, steps;
    int count;   /* in each step */
    int odd_at;  /* the draw of each step, from 1, that has another bound */
    int skipped; /* the draws that each step leaves out at its beginning */
    bool rows, varies, unsteady;
    const seedd_rows *batch; /* with `rows`; three rows unless it is set */
};

static inline void make_draws(int rank, struct draws draws) {
    seedd_generator *stream;
    require_ok(seedd_job_stream(jobs[rank], draws.stream ? draws.stream : "noise",
                                (const char *[]){"dp"}, draws.varies, &stream));
    struct draw_request request = uniform_request();
    request.options.rows = !draws.rows   ? nullptr
                           : draws.batch ? draws.batch
                                         : &(seedd_rows){.count = 3};
    for (uint64_t step = draws.first_step; step < draws.first_step + draws.steps; step++) {
        for (int at = draws.skipped; at < draws.count; at++) {
            uint64_t offset = step * STEP + at;
            request.distribution.low = draws.unsteady ? -(double)step : 0;
            request.distribution.high = at + 1 == draws.odd_at ? 2 : 1;
            request.options.offset = &offset;
            require_ok(generator_take(stream, &request, &(seedd_address){}));
        }
    }
    seedd_generator_close(stream);
}

#define DRAW(rank, ...) make_draws(rank, (struct draws){__VA_ARGS__})

/* What the command prints as JSON; it must exit with `exit_code`. Valid until the next call. */
static inline json_t *answer_of(int exit_code, const char *command, const char *first,
                                const char *second) {
    static json_t *answer;
    struct program_result result = SEEDCTL("--json", command, first, second);
    cr_assert_eq(result.exit_code, exit_code, "exit code %d: %.3000s", result.exit_code,
                 result.output);
    json_decref(answer);
    answer = json_loads(result.output, 0, nullptr);
    cr_assert_not_null(answer, "%.3000s", result.output);
    return answer;
}

#define assert_at(root, path, value) cr_assert_str_eq(json_at(root, path), value)
