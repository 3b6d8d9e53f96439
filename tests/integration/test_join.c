#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

#include <seedd.h>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"

TestSuite(join, .init = daemon_start, .fini = daemon_stop, .timeout = 60);

static uint64_t draw_word(seedd_generator *generator) {
    uint64_t word;
    seedd_tensor out = {.data = &word, .dtype = SEEDD_I64, .ndim = 1, .shape = {1}};
    require_ok(seedd_generator_bits(generator, &out, nullptr));
    return word;
}

static seedd_status try_join(seedd_job_options options) {
    seedd_job *job;
    seedd_status status = seedd_job_join(&options, &job);
    seedd_job_close(job);
    return status;
}

struct drawn {
    uint64_t seed;
    uint64_t by_default[50], by_replica, by_all;
};

static void draw_on_a_mesh(int rank, void *context) {
    struct drawn *drawn = (struct drawn *)context + rank;
    seedd_job_options options = rank_options(rank, 4);
    options.mesh = (seedd_axis[]){{"dp", 2}, {"tp", 2}};
    options.axis_count = 2;
    options.seed = drawn->seed ? &drawn->seed : nullptr;
    seedd_job *job;
    require_ok(seedd_job_join(&options, &job));
    int32_t dp, tp;
    require_ok(seedd_job_coordinate(job, "dp", &dp));
    require_ok(seedd_job_coordinate(job, "tp", &tp));
    require(dp == rank / 2 && tp == rank % 2 && seedd_job_rank(job) == rank);
    drawn->seed = seedd_job_seed(job);
    for (int at = 0; at < 50; at++)
        drawn->by_default[at] = draw_word(nullptr);
    seedd_generator *noise, *init;
    require_ok(seedd_job_stream(job, "noise", (const char *[]){"dp"}, 1, &noise));
    require_ok(seedd_job_stream(job, "init", nullptr, 0, &init));
    seedd_job_close(job);
    drawn->by_replica = draw_word(noise);
    drawn->by_all = draw_word(init);
    seedd_generator_close(noise);
    seedd_generator_close(init);
}

Test(join, rank_threads_draw_what_rank_processes_drew_from_the_same_seed) {
    struct drawn *processes = ranks_share(4 * sizeof *processes);
    ranks_run_processes(4, draw_on_a_mesh, processes);
    for (int rank = 1; rank < 4; rank++) {
        cr_assert_eq(processes[rank].seed, processes[0].seed);
        cr_assert_eq(processes[rank].by_all, processes[0].by_all);
        cr_assert_eq(processes[rank].by_replica == processes[0].by_replica, rank == 1);
        cr_assert_neq(processes[rank].by_default[0], processes[0].by_default[0]);
    }
    /* Ranks that give no seed take the one that another gives. */
    struct drawn threads[4] = {[2].seed = processes[0].seed};
    ranks_run_threads(4, draw_on_a_mesh, threads);
    cr_assert_arr_eq(threads, processes, sizeof threads);

    struct drawn afresh[4] = {};
    ranks_run_threads(4, draw_on_a_mesh, afresh);
    cr_assert_neq(afresh[0].seed, processes[0].seed);
}

struct disagreement {
    int ranks, culprit;
    uint64_t seed;
    int world_size;
    const seedd_axis *mesh;
    const char *words;
    char heard[4][512];
};

static void disagree(int rank, void *context) {
    struct disagreement *it = context;
    bool culprit = rank == it->culprit;
    seedd_job_options options =
        rank_options(rank, culprit && it->world_size ? it->world_size : it->ranks);
    options.seed = &(uint64_t){culprit && it->seed ? it->seed : 42};
    options.mesh = culprit ? it->mesh : nullptr;
    options.axis_count = options.mesh ? 2 : 0;
    require_fails(try_join(options), SEEDD_ERROR_MISMATCH, it->words);
    snprintf(it->heard[rank], sizeof it->heard[rank], "%s", seedd_error_message());
}

Test(join, disagreement_fails_every_rank_with_one_message_that_names_the_culprit) {
    struct disagreement cases[] = {
        {4, 0, .seed = (1ULL << 40) + 42,
         .words = "seed: rank 0 has 1099511627818, but ranks 1-3 have 42"},
        {4, 2, .mesh = (seedd_axis[]){{"dp", 2}, {"tp", 2}},
         .words = "mesh: rank 2 has dp=2 x tp=2, but ranks 0, 1, 3 have dp=4"},
        {4, 1, .world_size = 2, .words = "world size: rank 1 has 2, but ranks 0"},
        {2, 1, .world_size = 8, .words = "world size: rank 1 has 8, but rank 0 has 2"}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        ranks_run_threads(cases[at].ranks, disagree, &cases[at]);
        for (int rank = 1; rank < cases[at].ranks; rank++)
            cr_assert_str_eq(cases[at].heard[rank], cases[at].heard[0]);
    }
}

static void wait_in_vain(int rank, void *unused) {
    (void)unused;
    require_fails(try_join(rank_options(rank, 8)), SEEDD_ERROR_TIMEOUT,
                  "ranks 1, 3-7 did not join job \"test\"");
}

Test(join, the_earliest_deadline_names_the_missing_ranks_to_all) {
    pid_t patient = rank_start(0, wait_in_vain, nullptr);
    json_t *shown = seedctl_await("show", "test", "state", "joining");
    cr_assert_str_eq(json_at(shown, "not_joined.text"), "ranks 1-7");
    seedd_job_options options = rank_options(2, 8);
    options.timeout = 0.05;
    assert_fails(try_join(options), SEEDD_ERROR_TIMEOUT, "ranks 1, 3-7 did not join");
    rank_finish(patient);
    shown = seedctl_await("show", "test", "state", "failed");
    cr_assert_str_eq(json_at(shown, "not_joined.ranks"), "[1,3,4,5,6,7]");
}

#define assert_refused(change, status, words)                                                      \
    do {                                                                                           \
        seedd_job_options options = rank_options(0, 4);                                            \
        change;                                                                                    \
        assert_fails(try_join(options), status, words);                                            \
    } while (0)
#define MESH(count, ...) (options.mesh = (seedd_axis[9]){__VA_ARGS__}, options.axis_count = (count))

Test(join, bad_options_are_refused_and_leave_no_trace) {
    char long_text[2000] = "";
    memset(long_text, 'x', sizeof long_text - 1);
    assert_refused(options.rank = 4, SEEDD_ERROR_ARGUMENT, "rank 4 is out of range");
    assert_refused(options.rank = -1, SEEDD_ERROR_ARGUMENT, "rank -1 is out of range");
    assert_refused(options.world_size = -2, SEEDD_ERROR_ARGUMENT, "world size is -2");
    assert_refused(options.world_size = INT32_MAX, SEEDD_ERROR_LIMIT, "above the limit");
    assert_refused(MESH(2, {"dp", 2}, {"tp", 3}), SEEDD_ERROR_ARGUMENT, "dp=2 x tp=3 has 6 ranks");
    assert_refused(MESH(2, {"a", 4}, {"b", (1 << 30) + 1}), SEEDD_ERROR_ARGUMENT, "4294967300");
    assert_refused(MESH(2, {"dp", -2}, {"tp", -2}), SEEDD_ERROR_ARGUMENT, "size -2");
    assert_refused(MESH(2, {"dp", 2}, {"dp", 2}), SEEDD_ERROR_ARGUMENT, "twice");
    assert_refused(MESH(1, {nullptr, 4}), SEEDD_ERROR_ARGUMENT, "axis name is NULL");
    assert_refused(MESH(9, {"dp", 4}), SEEDD_ERROR_ARGUMENT, "1 to 8 axes");
    assert_refused(options.axis_count = 1, SEEDD_ERROR_ARGUMENT, "mesh is NULL");
    assert_refused(options.name = "", SEEDD_ERROR_ARGUMENT, "empty");
    assert_refused(options.name = "\xff", SEEDD_ERROR_ARGUMENT, "UTF-8");
    assert_refused(options.name = long_text, SEEDD_ERROR_LIMIT, "longer");
    assert_refused(options.timeout = NAN, SEEDD_ERROR_ARGUMENT, "timeout");
    assert_refused(options.timeout = -1, SEEDD_ERROR_ARGUMENT, "timeout");
    assert_refused(options.socket = long_text, SEEDD_ERROR_ARGUMENT, "socket path is too long");
    assert_refused(options.replace = true, SEEDD_ERROR_NOT_FOUND, "not running");
    cr_assert_str_eq(SEEDCTL("--json", "jobs").output, "[]\n");
}

static void join_and_stay(int rank, void *world_size) {
    rank_join(rank, *(int *)world_size);
    pause();
}

Test(join, a_taken_rank_is_refused_and_a_dead_one_is_replaced_only_on_request) {
    pid_t first = rank_start(0, join_and_stay, &(int){2});
    seedctl_await("show", "test", "state", "joining");
    assert_fails(try_join(rank_options(0, 2)), SEEDD_ERROR_ARGUMENT, "is taken by process");
    seedd_job *survivor = rank_join(1, 2);
    seedd_job_options options = rank_options(0, 2);
    options.replace = true;
    assert_fails(try_join(options), SEEDD_ERROR_ARGUMENT, "is taken");
    assert_fails(try_join(rank_options(2, 4)), SEEDD_ERROR_MISMATCH, "rank 2 disagrees");

    rank_kill(first);
    seedctl_await("show", "test", "ranks.0.state", "dead");
    assert_fails(try_join(rank_options(0, 2)), SEEDD_ERROR_ARGUMENT, "`replace`");
    options.seed = &(uint64_t){seedd_job_seed(survivor) + 1};
    assert_fails(try_join(options), SEEDD_ERROR_MISMATCH, "seed");
    options.seed = nullptr;
    seedd_job *successor;
    assert_ok(seedd_job_join(&options, &successor));
    cr_assert_eq(seedd_job_seed(successor), seedd_job_seed(survivor));
    daemon_end(SIGKILL);
    daemon_start();
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "ranks.0.state"), "unknown");
    seedd_job_close(successor);
    seedd_job_close(survivor);
    cr_assert_str_eq(json_at(seedctl_await("show", "test", "state", "ended"), "run"), "1");
}

static void join_repeatedly(int rank, void *unused) {
    (void)unused;
    for (int round = 0; round < 20; round++)
        seedd_job_close(rank_join(rank, 4));
}

Test(join, ranks_may_begin_the_next_run_while_others_finish_the_last) {
    ranks_run_threads(4, join_repeatedly, nullptr);
    cr_assert_eq(json_array_size(seedctl_json("jobs", nullptr)), 20);
}

Test(join, lone_ranks_with_one_name_are_separate_runs) {
    seedd_job *jobs[] = {rank_join(0, 1), rank_join(0, 1)};
    cr_assert_neq(seedd_job_seed(jobs[0]), seedd_job_seed(jobs[1]));
    seedd_job_close(jobs[0]);
    seedd_job_close(jobs[1]);
}

static bool say_yes(void *asked) {
    return ++*(int *)asked == 2;
}

Test(join, an_interrupted_rank_frees_its_place) {
    seedd_job_options options = rank_options(0, 4);
    options.timeout = INFINITY;
    options.interrupted = say_yes;
    options.interrupted_context = &(int){0};
    assert_fails(try_join(options), SEEDD_ERROR_INTERRUPTED, "interrupted");
    struct drawn drawn[4] = {};
    ranks_run_threads(4, draw_on_a_mesh, drawn);
}

Test(join, after_everything_is_killed_the_same_job_starts_and_the_seed_is_on_record) {
    pid_t other = rank_start(0, join_and_stay, &(int){2});
    seedd_job *job = rank_join(1, 2);
    daemon_end(SIGKILL);
    rank_kill(other);
    char seed[32];
    snprintf(seed, sizeof seed, "%" PRIu64, seedd_job_seed(job));
    seedd_job_close(job);
    cr_assert_eq(access(test_daemon.socket, F_OK), 0);

    daemon_start();
    json_t *shown = seedctl_json("show", "test");
    cr_assert_str_eq(json_at(shown, "seed"), seed);
    cr_assert_str_eq(json_at(shown, "state"), "unknown");
    other = rank_start(0, join_and_stay, &(int){2});
    seedd_job_close(rank_join(1, 2));
    rank_kill(other);
}

Test(join, it_survives_a_restart_of_the_daemon) {
    pid_t other = rank_start(0, join_and_stay, &(int){2});
    seedctl_await("show", "test", "state", "joining");
    daemon_end(SIGKILL);
    daemon_start();
    seedd_job_close(rank_join(1, 2));
    rank_kill(other);
}

Test(join, draws_go_on_without_the_daemon_and_the_rank_returns_at_its_next_seek) {
    seedd_job *job = rank_join(0, 1);
    seedd_generator *stream, *reference;
    assert_ok(seedd_job_stream(job, "data", nullptr, 0, &stream));
    assert_ok(seedd_generator_create(seedd_job_seed(job), "data", &reference));
    uint64_t step = 0;
    for (int phase = 0; phase < 4; phase++) {
        if (phase == 1)
            daemon_end(SIGKILL);
        if (phase == 2)
            daemon_start();
        if (phase % 2 == 0)
            kill(test_daemon.pid, SIGSTOP);
        if (phase == 3)
            kill(test_daemon.pid, SIGCONT);
        for (int count = 0; count < 1000; count++) {
            assert_ok(seedd_generator_seek(stream, ++step));
            assert_ok(seedd_generator_seek(reference, step));
            cr_assert_eq(draw_word(stream), draw_word(reference));
        }
    }
    json_t *shown = seedctl_await("show", "test", "ranks.0.step", "4000");
    cr_assert_str_eq(json_at(shown, "state"), "running");
    cr_assert_str_eq(json_at(shown, "run"), "1");
    seedd_generator_close(stream);
    seedd_generator_close(reference);
    seedd_job_close(job);
}

Test(join, a_frozen_daemon_fails_it_soon_after_the_deadline) {
    kill(test_daemon.pid, SIGSTOP);
    seedd_job_options options = rank_options(0, 1);
    options.timeout = 0.01;
    assert_fails(try_join(options), SEEDD_ERROR_TIMEOUT, "daemon did not answer");
    kill(test_daemon.pid, SIGCONT);
}
