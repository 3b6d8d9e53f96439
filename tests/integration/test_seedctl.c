#include <signal.h>
#include <unistd.h>

#include <seedd.h>

#include "client/job/exchange.h"
#include "proto/limits.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"

TestSuite(seedctl, .init = daemon_start, .fini = daemon_stop, .timeout = 60);

static void draw_normal(seedd_job *job, const char *name, uint64_t step) {
    float values[6];
    seedd_tensor out = {.data = values, .dtype = SEEDD_F32, .ndim = 2, .shape = {2, 3}};
    seedd_generator *stream;
    require_ok(seedd_job_stream(job, name, nullptr, 0, &stream));
    require_ok(seedd_generator_seek(stream, step));
    require_ok(seedd_generator_normal(stream, &out, 0, 1, nullptr));
    seedd_generator_close(stream);
}

/* Rank 1 never comes to the broadcast. */
static void hang(int rank, void *unused) {
    (void)unused;
    seedd_job *job = rank_join(rank, 2);
    draw_normal(job, "noise", 5 + rank);
    struct group group;
    struct exchange_result result;
    require_ok(group_create(job, (const char *[]){"dp"}, 1, &group));
    if (rank == 0)
        exchange_gather(job, &group, "broadcast", (struct exchange_part){}, -1,
                        exchange_deadline(job, 0), &result);
    pause();
}

static void assert_draws_are_shown(json_t *shown, pid_t second) {
    cr_assert_eq(strtol(json_at(shown, "ranks.1.pid"), nullptr, 10), second);
    cr_assert_str_eq(json_at(shown, "ranks.1.device"), "cpu");
    cr_assert_str_eq(json_at(shown, "ranks.0.step"), "5");
    cr_assert_str_eq(json_at(shown, "ranks.1.step"), "6");
    cr_assert_str_eq(json_at(shown, "ranks.0.streams.0.varies"), "[\"dp\"]");
    cr_assert_str_eq(json_at(shown, "ranks.0.streams.1.stream"), "noise");
    cr_assert_str_eq(json_at(shown, "ranks.0.streams.1.offset"), "83886081");
    cr_assert_str_eq(json_at(shown, "ranks.0.last_draw.shape"), "[2,3]");
    cr_assert(strstr(SEEDCTL("show", "test").output, "normal f32[2,3] at 83886080 of noise"));
}

Test(seedctl, show_explains_a_job_while_it_hangs_and_after_it_is_killed) {
    pid_t ranks[] = {rank_start(0, hang, nullptr), rank_start(1, hang, nullptr)};
    seedctl_await("show", "test", "ranks.1.draws", "1");
    json_t *shown = seedctl_await("show", "test", "ranks.0.waiting_in", "broadcast");
    cr_assert_str_eq(json_at(shown, "waits.0.waits_for.ranks"), "[1]");
    assert_draws_are_shown(shown, ranks[1]);
    cr_assert(strstr(SEEDCTL("show", "test").output, "broadcast  rank 1"));

    rank_kill(ranks[0]);
    rank_kill(ranks[1]);
    seedctl_await("show", "test", "state", "aborted");
    daemon_end(SIGKILL);
    daemon_start();
    shown = seedctl_json("show", "test");
    cr_assert_str_eq(json_at(shown, "ranks.0.state"), "dead");
    cr_assert_str_eq(json_at(shown, "ranks.0.waiting_in"), "broadcast");
    assert_draws_are_shown(shown, ranks[1]);
}

static void open_many_streams(int rank, void *unused) {
    (void)unused;
    seedd_job *job = rank_join(rank, 8);
    for (int at = 1; at <= 600; at++) {
        char name[32];
        snprintf(name, sizeof name, "layer.%d", at);
        draw_normal(job, name, 0);
    }
    seedd_job_close(job);
}

Test(seedctl, show_has_every_rank_of_a_job_too_large_for_one_reply) {
    ranks_run_threads(8, open_many_streams, nullptr);
    json_t *ranks = json_object_get(seedctl_await("show", "test", "state", "ended"), "ranks");
    cr_assert_eq(json_array_size(ranks), 8);
    for (size_t at = 0; at < 8; at++) {
        json_t *rank = json_array_get(ranks, at);
        cr_assert_eq(strtoul(json_at(rank, "rank"), nullptr, 10), at);
        cr_assert_str_eq(json_at(rank, "stream_count"), "601");
        cr_assert_str_eq(json_at(rank, "last_draw.stream"), "layer.600");
        cr_assert_eq(json_array_size(json_object_get(rank, "streams")), LIMIT_REPORTED_STREAMS);
    }
    cr_assert(strstr(SEEDCTL("show", "test").output, "and 712 more streams"));
}

Test(seedctl, names_stay_text_and_seeds_keep_all_their_bits) {
    const char *name = "a'); DROP TABLE runs;--\"\n\033[2J\xc2\x9b%s 種";
    seedd_job_options options = rank_options(0, 1);
    options.name = name;
    options.seed = &(uint64_t){UINT64_MAX};
    options.mesh = &(seedd_axis){name, 1};
    options.axis_count = 1;
    seedd_job *job;
    assert_ok(seedd_job_join(&options, &job));
    draw_normal(job, name, 0);
    seedd_job_close(job);

    json_t *shown = seedctl_await("show", name, "state", "ended");
    cr_assert_str_eq(json_at(shown, "job"), name);
    cr_assert_str_eq(json_at(shown, "ranks.0.streams.1.stream"), name);
    cr_assert_str_eq(json_at(shown, "seed"), "18446744073709551615");
    const char *const commands[][4] = {{"jobs"}, {"show", name}, {"show", name, "--run=9"}};
    for (int at = 0; at < 3; at++) {
        const char *output = SEEDCTL(commands[at][0], commands[at][1], commands[at][2]).output;
        cr_assert(strstr(output, "--\"\\x0a\\x1b[2J\\xc2\\x9b%s 種"), "%s", output);
        cr_assert(!strchr(output, '\033') && !strchr(output, '\x9b'));
    }
}

Test(seedctl, options_go_anywhere_and_exit_codes_tell_failures_apart) {
    seedd_job_close(rank_join(0, 1));
    seedd_job_close(rank_join(0, 1));
    cr_assert(strstr(SEEDCTL("show", "test", "--json").output, "\"run\": 2"));
    cr_assert(strstr(SEEDCTL("--json", "show", "--run", "1", "test").output, "\"run\": 1"));
    cr_assert(strstr(SEEDCTL("--help").output, "jobs"));
    cr_assert(strstr(SEEDCTL("show", "--help").output, "--run"));
    cr_assert_eq(SEEDCTL("show", "other").exit_code, 4);
    cr_assert_eq(SEEDCTL("show").exit_code, 2);
    cr_assert_eq(SEEDCTL("show", "test", "--run", "-1").exit_code, 2);
    cr_assert_eq(SEEDCTL("status", "--wrong").exit_code, 2);
    cr_assert_eq(SEEDCTL("wrong").exit_code, 2);
    setenv("SEEDD_SOCKET", test_daemon.state, 1);
    cr_assert_eq(SEEDCTL("status").exit_code, 3);
    cr_assert_eq(SEEDCTL("status", "--socket", test_daemon.socket).exit_code, 0);
}
