/* Leases, offsets and seeds across a full disk, dead ranks, dead daemons and old databases. */
#include <criterion/criterion.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <seedd.h>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"
#include "tests/support/wire.h"

TestSuite(recovery, .fini = daemon_stop, .timeout = 120);

static uint64_t offset_and_close(seedd_generator *generator) {
    uint64_t offset;
    require_ok(seedd_generator_get_offset(generator, &offset));
    seedd_generator_close(generator);
    return offset;
}

static uint64_t lease_from(seedd_job *job, const char *name, uint64_t count) {
    seedd_generator *lease;
    require_ok(seedd_job_lease(job, name, count, &lease));
    return offset_and_close(lease);
}

static seedd_job *join_with_seed(const char *name, uint64_t seed) {
    seedd_job_options options = rank_options(0, 1);
    options.name = name;
    options.seed = &seed;
    seedd_job *job;
    require_ok(seedd_job_join(&options, &job));
    return job;
}

Test(recovery, a_full_disk_refuses_leases_and_seeds_until_space_returns) {
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    uint64_t seed = seedd_job_seed(job);
    cr_assert_eq(lease_from(job, "a", 10), 0);
    struct rlimit room;
    getrlimit(RLIMIT_FSIZE, &room);
    cr_assert_eq(
        prlimit(test_daemon.pid, RLIMIT_FSIZE, &(struct rlimit){0, room.rlim_max}, nullptr), 0);
    seedd_generator *lease;
    assert_fails(seedd_job_lease(job, "a", 1 << 30, &lease), SEEDD_ERROR_STORAGE, "database");
    assert_fails(seedd_job_adopt_seed(job, seed + 1), SEEDD_ERROR_STORAGE, "database");
    cr_assert_eq(seedd_job_seed(job), seed);
    cr_assert_eq(lease_from(job, "a", 10), 10, "what was synced before is still leased");

    cr_assert_eq(prlimit(test_daemon.pid, RLIMIT_FSIZE, &room, nullptr), 0);
    uint64_t first = lease_from(job, "a", 1 << 30);
    daemon_end(SIGKILL);
    daemon_start();
    cr_assert(first >= 20 && lease_from(job, "a", 1) >= first + (1 << 30));
    seedd_job_close(job);
}

Test(recovery, a_frozen_daemon_fails_a_lease_by_its_deadline) {
    daemon_start();
    seedd_job_close(rank_join(0, 1));
    seedd_leases *leases;
    seedd_leases_options options = {.size = sizeof options, .timeout = 0.2};
    assert_ok(seedd_leases_open("test", &options, &leases));
    kill(test_daemon.pid, SIGSTOP);
    seedd_generator *lease;
    assert_fails(seedd_leases_take(leases, "a", 1, &lease), SEEDD_ERROR_TIMEOUT, "did not answer");
    kill(test_daemon.pid, SIGCONT);
    seedd_leases_close(leases);
}

Test(recovery, marks_outlive_history_and_the_daemons_pools) {
    daemon_start_with("history_runs = 1\n");
    seedd_job *job = join_with_seed("old", 1);
    lease_from(job, "a", 10);
    seedd_job_close(job);
    seedctl_await("show", "old", "state", "ended");
    job = join_with_seed("new", 1);
    for (int number = 0; number < 1100; number++) {
        char name[16];
        snprintf(name, sizeof name, "%d", number);
        require(lease_from(job, name, 1) == 0);
    }
    seedd_job_close(job);
    cr_assert_eq(SEEDCTL("show", "old").exit_code, 4);
    job = join_with_seed("old", 1);
    cr_assert_gt(lease_from(job, "a", 1), 10, "a new pool starts past the dropped one");
    seedd_job_close(job);
}

static seedd_generator *open_noise(seedd_job *job) {
    seedd_generator *noise;
    require_ok(seedd_job_stream(job, "noise", (const char *[]){"dp"}, 1, &noise));
    return noise;
}

static seedd_job *replace_rank_0(void) {
    seedd_job_options options = rank_options(0, 2);
    options.replace = true;
    seedd_job *job;
    require_ok(seedd_job_join(&options, &job));
    return job;
}

static void draw_and_stay(int rank, void *drawn) {
    seedd_job *job = rank_join(rank, 2);
    require_ok(seedd_generator_advance(open_noise(job), 7, &(uint64_t){0}));
    require_ok(seedd_generator_advance(nullptr, 3, &(uint64_t){0}));
    ++*(atomic_int *)drawn;
    pause();
}

static seedd_job *start_pair(pid_t *rank_0) {
    daemon_start();
    atomic_int *drawn = ranks_share(sizeof *drawn);
    *rank_0 = rank_start(0, draw_and_stay, drawn);
    seedd_job *job = rank_join(1, 2);
    ranks_await(drawn, 1);
    return job;
}

Test(recovery, each_replacement_goes_on_from_its_predecessors_offsets) {
    pid_t rank_0;
    seedd_job *survivor = start_pair(&rank_0);
    rank_kill(rank_0);
    seedctl_await("show", "test", "ranks.0.state", "dead");
    seedd_job *successor = replace_rank_0();
    uint64_t first;
    assert_ok(seedd_generator_advance(seedd_job_generator(successor), 1, &first));
    cr_assert_eq(first, 3);
    seedd_job_close(successor);
    seedctl_await("show", "test", "ranks.0.state", "left");

    successor = replace_rank_0();
    cr_assert_eq(offset_and_close(open_noise(successor)), 7);
    cr_assert_eq(offset_and_close(seedd_job_generator(successor)), 4);
    seedd_job_close(successor);
    seedd_job_close(survivor);
}

enum {
    MANY_STREAMS = 30000
};

/* Checks that stream i stands at i times `rounds`, and moves it on by i. */
static void advance_many(seedd_job *job, uint64_t rounds) {
    for (uint64_t at = 1; at <= MANY_STREAMS; at++) {
        char name[16];
        snprintf(name, sizeof name, "%ju", (uintmax_t)at);
        seedd_generator *stream;
        uint64_t first;
        require_ok(seedd_job_stream(job, name, nullptr, 0, &stream));
        require_ok(seedd_generator_advance(stream, at, &first));
        require(first == at * rounds);
        seedd_generator_close(stream);
    }
}

Test(recovery, offsets_that_are_stored_in_pieces_reach_each_replacement_whole) {
    pid_t rank_0;
    seedd_job *survivor = start_pair(&rank_0);
    rank_kill(rank_0);
    seedctl_await("show", "test", "ranks.0.state", "dead");
    for (uint64_t round = 0; round < 3; round++) {
        seedd_job *successor = replace_rank_0();
        advance_many(successor, round);
        seedd_job_close(successor);
        seedctl_await("show", "test", "ranks.0.state", "left");
    }
    seedd_job_close(survivor);
}

Test(recovery, offsets_that_died_with_the_daemon_are_never_guessed) {
    pid_t rank_0;
    seedd_job *survivor = start_pair(&rank_0);
    daemon_end(SIGKILL);
    rank_kill(rank_0);
    daemon_start();
    assert_ok(seedd_generator_seek(seedd_job_generator(survivor), 1));
    seedctl_await("show", "test", "ranks.1.state", "running");
    for (int successors = 0; successors < 2; successors++) {
        seedd_job *successor = replace_rank_0();
        seedd_generator *noise = open_noise(successor);
        uint64_t first;
        assert_fails(seedd_generator_advance(noise, 1, &first), SEEDD_ERROR_STATE, "seek");
        assert_fails(seedd_generator_advance(nullptr, 1, &first), SEEDD_ERROR_STATE, "unknown");
        assert_ok(seedd_generator_seek(noise, 1));
        assert_ok(seedd_generator_advance(noise, 1, &first));
        struct program_result exported = SEEDCTL("export", "test");
        cr_assert(exported.exit_code == 1 &&
                  strstr(exported.output, "rank 0 in run 1 are unknown"));
        seedd_generator_close(noise);
        seedd_job_close(successor);
        seedctl_await("show", "test", "ranks.0.state", "left");
    }
    seedd_job_close(survivor);
}

static void join_and_save(int rank, void *seed) {
    seedd_job *job = rank_join(rank, 2);
    *(uint64_t *)seed = seedd_job_seed(job);
    void *state;
    require_ok(seedd_job_save_state(job, &state, &(size_t){0}));
    free(state);
    seedd_job_close(job);
}

/* Passes the greeting and the join on to the daemon, and no answer back. */
static void relay_join(int from, struct link *to) {
    for (int frames = 0; frames < 2; frames++) {
        struct frame_reader reader = {};
        for (bool complete = false; !complete;)
            require_ok(frame_read_header(from, &reader, &complete));
        for (bool complete = false; !complete;)
            require_ok(frame_read_body(from, &reader, &complete));
        Wire__Request *request =
            wire__request__unpack(nullptr, reader.header.message_bytes, reader.message);
        if (request->body_case == WIRE__REQUEST__BODY_JOIN)
            require_ok(link_send(to, request, nullptr, &patient));
        message_free(request);
        frame_reader_reset(&reader);
    }
}

Test(recovery, a_rank_whose_answer_died_with_the_daemon_joins_the_same_run) {
    daemon_start();
    struct sockaddr_un relay = {.sun_family = AF_UNIX};
    snprintf(relay.sun_path, sizeof relay.sun_path, "%s/relay", test_daemon.folder);
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&relay, sizeof relay) == 0 &&
            listen(listener, 1) == 0);
    uint64_t *seed = ranks_share(sizeof *seed);
    setenv("SEEDD_SOCKET", relay.sun_path, 1);
    pid_t unanswered = rank_start(1, join_and_save, seed);
    setenv("SEEDD_SOCKET", test_daemon.socket, 1);
    int client = accept(listener, nullptr, nullptr);
    require(unlink(relay.sun_path) == 0 && symlink(test_daemon.socket, relay.sun_path) == 0);
    struct link link = connect_and_greet();
    relay_join(client, &link);
    seedd_job *job = rank_join(0, 2);

    daemon_end(SIGKILL);
    daemon_start();
    shutdown(client, SHUT_RDWR);
    void *state;
    assert_ok(seedd_job_save_state(job, &state, &(size_t){0}));
    rank_finish(unanswered);
    cr_assert_eq(*seed, seedd_job_seed(job));
    free(state);
    link_close(&link);
    seedd_job_close(job);
}

Test(recovery, state_that_is_cut_or_has_any_bit_flipped_is_refused) {
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    assert_ok(seedd_generator_advance(nullptr, 5, &(uint64_t){0}));
    lease_from(job, "a", 1);
    unsigned char *state;
    size_t size;
    assert_ok(seedd_job_save_state(job, (void **)&state, &size));
    assert_ok(seedd_generator_advance(nullptr, 5, &(uint64_t){0}));
    for (size_t bit = 0; bit < 8 * size; bit++) {
        require_fails(seedd_job_load_state(job, state, bit / 8), SEEDD_ERROR_STATE, "damaged");
        state[bit / 8] ^= 1 << bit % 8;
        require_fails(seedd_job_load_state(job, state, size), SEEDD_ERROR_STATE, "damaged");
        state[bit / 8] ^= 1 << bit % 8;
    }
    cr_assert_eq(offset_and_close(seedd_job_generator(job)), 10);
    assert_ok(seedd_job_load_state(job, state, size));
    cr_assert_eq(offset_and_close(seedd_job_generator(job)), 5);
    free(state);
    seedd_job_close(job);
}

/* The sample is UID 0's. */
static void install_sample_database(void) {
    daemon_prepare();
    char path[128];
    snprintf(path, sizeof path, "%s/seedd.db", test_daemon.state);
    require(mkdir(test_daemon.state, 0700) == 0);
    const char *sample = SAMPLES "/seedd-1.db";
    require(program_run((const char *[]){"/bin/cp", sample, path, nullptr}).exit_code == 0);
    char *sql = sqlite3_mprintf("UPDATE runs SET uid = %u; UPDATE marks SET uid = %u", geteuid(),
                                geteuid());
    sqlite3 *database;
    sqlite3_open(path, &database);
    require(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
    sqlite3_close(database);
    sqlite3_free(sql);
}

Test(recovery, the_stored_sample_database_still_serves) {
    install_sample_database();
    daemon_start();
    json_t *stored = json_load_file(SAMPLES "/job-state-1.json", 0, nullptr);
    cr_assert(json_equal(seedctl_json("export", "sample"), stored));
    json_decref(stored);
    seedd_job *job = join_with_seed("sample", (UINT64_C(1) << 63) + 42);
    cr_assert_eq(lease_from(job, "rollouts", 1), 1 << 24);
    seedd_job_close(job);
    seedctl_await("show", "sample", "state", "ended");
}
