/* What an administrator may do, and what one user cannot make others pay for. */
#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>

#include "client/job/exchange.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/wire.h"

TestSuite(isolation, .fini = daemon_stop, .timeout = 60);

#define ADMIN(...) SEEDCTL("--socket", test_daemon.admin_socket, __VA_ARGS__)

static void need_root(void) {
    if (geteuid() != 0)
        cr_skip_test("only root can take a second UID");
}

static void run_as_other_user(int unused, void *joined) {
    (void)unused;
    become_other_user();
    struct endpoint admin;
    require_ok(endpoint_choose(test_daemon.admin_socket, &admin));
    require_fails(endpoint_connect(&admin, &patient, &(int){0}), SEEDD_ERROR_DENIED, "denied");
    seedd_job_options options = rank_options(0, 1);
    options.seed = &(uint64_t){987654321};
    require_ok(seedd_job_join(&options, &(seedd_job *){nullptr}));
    *(atomic_int *)joined = 1;
    pause();
}

Test(isolation, only_the_admin_socket_shows_others_jobs_even_at_their_limit) {
    need_root();
    daemon_start_with("user_connections = 2");
    atomic_int *joined = ranks_share(2 * sizeof *joined);
    pid_t ranks[] = {rank_start(0, run_as_other_user, &joined[0]),
                     rank_start(0, run_as_other_user, &joined[1])};
    ranks_await(&joined[0], 1);
    ranks_await(&joined[1], 1);

    cr_assert_eq(ADMIN("show", "test").exit_code, 4);
    cr_assert(strstr(ADMIN("--user", "61234", "jobs").output, "987654321"));
    cr_assert(strstr(ADMIN("show", "test", "--user", "61234").output, "987654321"));
    json_t *users = json_loads(ADMIN("--json", "users").output, 0, nullptr);
    cr_assert_str_eq(json_at(users, "0.user"), "root");
    cr_assert_str_eq(json_at(users, "1.uid"), "61234");
    cr_assert_str_eq(json_at(users, "1.jobs"), "2");
    json_decref(users);

    rank_kill(ranks[0]);
    rank_kill(ranks[1]);
    daemon_end(SIGTERM);
    daemon_start();
    cr_assert(strstr(ADMIN("users").output, "61234"));
}

Test(isolation, the_ordinary_socket_lets_nobody_act_as_another) {
    daemon_start();
    seedd_job_close(rank_join(0, 1));
    struct program_result result = SEEDCTL("--user", "61234", "jobs");
    cr_assert(result.exit_code == 1 && strstr(result.output, "admin socket"), "%s", result.output);
    cr_assert_eq(SEEDCTL("users").exit_code, 1);
    cr_assert(strstr(ADMIN("--user", "61234", "jobs").output, "no jobs"));
    cr_assert(strstr(ADMIN("--user", "4294967296", "jobs").output, "no user"));
    cr_assert(strstr(ADMIN("--user", "", "jobs").output, "no user"));
}

/* A socket whose last close waits an hour for a peer that never reads. */
static int open_lingering_socket(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr *name = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    require(bind(listener, name, sizeof address) == 0 && listen(listener, 1) == 0 &&
            getsockname(listener, name, &(socklen_t){sizeof address}) == 0 &&
            connect(fd, name, sizeof address) == 0);
    static const char filler[1 << 16];
    while (send(fd, filler, sizeof filler, MSG_DONTWAIT) > 0)
        continue;
    require(setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 3600},
                       sizeof(struct linger)) == 0);
    return fd;
}

/* The daemon is frozen meanwhile, so that it holds the last reference. */
static struct link pass_lingering_socket(const void *before, size_t bytes) {
    kill(test_daemon.pid, SIGSTOP);
    struct link link = connect_and_greet();
    require(write(link.fd, before, bytes) == (ssize_t)bytes);
    Wire__Request request = REQUEST(ATTACH, attach, &(Wire__Empty)WIRE__EMPTY__INIT);
    struct frame_extras extras = {.descriptors = {open_lingering_socket()}, .descriptor_count = 1};
    require_ok(link_send(&link, &request, &extras, &patient));
    close(extras.descriptors[0]);
    kill(test_daemon.pid, SIGCONT);
    return link;
}

Test(isolation, a_descriptor_that_is_slow_to_close_stalls_nobody) {
    daemon_start();
    struct link link = pass_lingering_socket("", 0);
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "only memfds and pidfds");

    /* Left unread in a connection that the daemon closes, and passed by inside a frame's body. */
    struct frame_header headers[] = {{0}, {FRAME_MAGIC, 0, 4, 0}};
    for (size_t at = 0; at < 2; at++) {
        link = pass_lingering_socket(&headers[at], sizeof *headers);
        cr_assert_eq(refusal(&link), SEEDD_ERROR_PROTOCOL);
        seedd_job_close(rank_join(0, 1));
    }
}

static seedd_status gather_large(seedd_job *job, struct exchange_result *result) {
    static const char part[300000];
    struct group group;
    require_ok(group_create(job, (const char *[]){"dp"}, 1, &group));
    seedd_status status =
        exchange_gather(job, &group, "large", (struct exchange_part){part, sizeof part}, -1,
                        exchange_deadline(job, 0), result);
    group_release(&group);
    return status;
}

static void hoard_results(int unused, void *nothing) {
    (void)unused;
    (void)nothing;
    become_other_user();
    seedd_job *job = rank_join(0, 1);
    struct exchange_result results[3];
    require_ok(gather_large(job, &results[0]));
    require_ok(gather_large(job, &results[1]));
    seedd_job_close(job);
    job = rank_join(0, 1);
    require_fails(gather_large(job, &results[2]), SEEDD_ERROR_LIMIT, "user_queued_bytes");
    exchange_release(&results[0]);
    for (int round = 0; round < 20; round++) {
        require_ok(gather_large(job, &results[0]));
        exchange_release(&results[0]);
    }
}

Test(isolation, gather_results_count_until_their_holder_lets_go) {
    need_root();
    daemon_start_with("user_queued_bytes = 1000000");
    rank_finish(rank_start(0, hoard_results, nullptr));
    cr_assert(strstr(ADMIN("--json", "--user", "61234", "status").output, "\"queued_bytes\": 0"));
}

/* Each stream adds about 1,000 bytes to the rank's record. */
static void run_with_streams(int count) {
    seedd_job *job = rank_join(0, 1);
    for (int at = 0; at < count; at++) {
        char name[1001];
        snprintf(name, sizeof name, "%01000d", at);
        seedd_generator *stream;
        require_ok(seedd_job_stream(job, name, nullptr, 0, &stream));
        seedd_generator_close(stream);
    }
    seedd_job_close(job);
    seedctl_await("status", nullptr, "jobs", "0");
}

static size_t count_runs(void) {
    return json_array_size(seedctl_json("jobs", nullptr));
}

Test(isolation, history_stays_within_a_users_bytes_also_across_a_restart) {
    for (int start = 0; start < 2; start++) {
        daemon_start_with("history_bytes = 100000");
        for (int run = 0; run < 12; run++) {
            run_with_streams(10);
            if (start > 0 || run > 6)
                cr_assert(count_runs() >= 3 && count_runs() <= 6, "%zu runs", count_runs());
        }
        daemon_end(SIGTERM);
    }
    daemon_start_with("history_bytes = 100000");
    run_with_streams(200);
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "ranks.0.state"), "unknown");
}

static void join_and_close_as_other_user(int rank, void *unused) {
    (void)unused;
    become_other_user();
    seedd_job_close(rank_join(rank, 1));
}

Test(isolation, running_jobs_that_fill_the_history_refuse_only_their_user) {
    need_root();
    daemon_start_with("history_bytes = 100");
    seedd_job *jobs[] = {rank_join(0, 1), rank_join(0, 1), nullptr};
    assert_fails(seedd_job_join(nullptr, &jobs[2]), SEEDD_ERROR_STORAGE, "history_bytes = 100");
    rank_finish(rank_start(0, join_and_close_as_other_user, nullptr));
    seedd_job_close(jobs[0]);
    seedd_job_close(jobs[1]);
    seedctl_await("status", nullptr, "jobs", "0");
    seedd_job_close(rank_join(0, 1));
}
