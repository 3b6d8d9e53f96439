/* Clients that misbehave, and users who must not meet. */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/generator/stream_table.h"
#include "client/job/job.h"
#include "proto/page.h"
#include "proto/socket_path.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/wire.h"

TestSuite(guards, .fini = daemon_stop, .timeout = 60);

static Wire__Empty empty = WIRE__EMPTY__INIT;
static const Wire__Request status_request = REQUEST(STATUS, status, &empty);

static void send_header(const struct link *link, uint32_t message_bytes, uint32_t blob_bytes) {
    struct frame_header header = {FRAME_MAGIC, 0, message_bytes, blob_bytes};
    require(send(link->fd, &header, sizeof header, MSG_NOSIGNAL) == sizeof header);
}

/* Nothing is held but the connection that asks. */
static void assert_all_is_released(void) {
    json_t *status = seedctl_await("status", nullptr, "connections", "1");
    cr_assert_leq(json_integer_value(json_object_get(status, "descriptors")), 2);
    cr_assert_str_eq(json_at(status, "queued_bytes"), "0");
    cr_assert_str_eq(json_at(status, "jobs"), "0");
}

Test(guards, broken_frames_and_requests_get_a_reason) {
    daemon_start();
    struct link link = connect_silently();
    cr_assert_gt(dprintf(link.fd, "GET / HTTP/1.1\r\n\r\n"), 0);
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "does not speak");

    link = connect_silently();
    assert_ok(link_send(&link, &status_request, nullptr, &patient));
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "greeting");

    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = 99;
    link = connect_silently();
    assert_ok(link_send(&link, &(Wire__Request)REQUEST(HELLO, hello, &hello), nullptr, &patient));
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "version 99");

    link = connect_and_greet();
    send_header(&link, LIMIT_REQUEST_BYTES + 1, 0);
    assert_fails(refusal(&link), SEEDD_ERROR_LIMIT, "a request may have");

    link = connect_and_greet();
    send_header(&link, 3, 0);
    cr_assert_eq(write(link.fd, "\xff\xff\xff", 3), 3);
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "malformed");

    link = connect_and_greet();
    send_header(&link, 0, 0);
    assert_fails(refusal(&link), SEEDD_ERROR_UNSUPPORTED, "does not know");

    link = connect_and_greet();
    Wire__Request request = REQUEST(JOIN, join, &(Wire__Join)WIRE__JOIN__INIT);
    assert_ok(link_send(&link, &request, nullptr, &patient));
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "describes no job");

    link = connect_and_greet();
    assert_ok(link_send(&link, &(Wire__Request)REQUEST(LEAVE, leave, &empty), nullptr, &patient));
    assert_fails(refusal(&link), SEEDD_ERROR_PROTOCOL, "has not joined");
    assert_all_is_released();
}

Test(guards, clients_that_stall_or_flood_without_reading_hold_little_and_delay_nobody) {
    daemon_start();
    struct link stalled = connect_and_greet();
    send_header(&stalled, 100, 0);
    struct link flooding = connect_and_greet();
    while (poll(&(struct pollfd){.fd = flooding.fd, .events = POLLOUT}, 1, 300) > 0)
        assert_ok(link_send(&flooding, &status_request, nullptr, &patient));

    seedd_job_close(rank_join(0, 1));
    cr_assert_lt(
        json_integer_value(json_object_get(seedctl_json("status", nullptr), "queued_bytes")), 1000);
    /* No reply was lost. */
    Wire__Reply *reply = nullptr;
    while (!reply) {
        assert_ok(wait_for(&patient, flooding.fd, POLLIN));
        assert_ok(link_poll(&flooding, &reply));
    }
    message_free(reply);
    link_close(&stalled);
    link_close(&flooding);
    assert_all_is_released();
}

Test(guards, descriptors_cannot_pile_up_in_replies_that_are_not_read) {
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    struct link *link = &job->session.link;
    Wire__Gather gather = WIRE__GATHER__INIT;
    gather.purpose = "echo";
    struct frame_extras extras = {.descriptors = {memfd_create("echo", 0)}, .descriptor_count = 1};
    for (int sent = 0; sent < 2; sent++)
        assert_ok(
            link_send(link, &(Wire__Request)REQUEST(GATHER, gather, &gather), &extras, &patient));
    poll(&(struct pollfd){.fd = link->fd, .events = POLLRDHUP}, 1, -1);
    assert_fails(refusal(link), SEEDD_ERROR_PROTOCOL, "before the previous reply was read");
    seedd_job_close(job);
    assert_all_is_released();
}

Test(guards, a_scribbled_page_is_reported_as_such) {
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    char scribble[sizeof(struct page_header)];
    memset(scribble, 0xee, sizeof scribble);
    cr_assert_eq(pwrite(stream_table_page(job->streams), scribble, sizeof scribble, 0),
                 sizeof scribble);
    cr_assert(strstr(json_at(seedctl_json("show", "test"), "ranks.0.fault"), "damaged"));
    seedd_job_close(job);
    assert_all_is_released();
}

static seedd_status try_join(void) {
    seedd_job *job;
    seedd_job_options options = rank_options(0, 1);
    seedd_status status = seedd_job_join(&options, &job);
    seedd_job_close(job);
    return status;
}

static void join_as_other_user(int rank, void *unused) {
    (void)rank;
    (void)unused;
    become_other_user();
    require_ok(try_join());
}

static void assert_other_users_are_served(void) {
    if (geteuid() == 0)
        rank_finish(rank_start(0, join_as_other_user, nullptr));
}

Test(guards, past_a_limit_a_user_is_refused_until_there_is_room) {
    static const char *const limits[] = {"user_connections = 3", "user_descriptors = 8",
                                         "user_jobs = 3"};
    for (size_t limit = 0; limit < sizeof limits / sizeof *limits; limit++) {
        daemon_start_with(limits[limit]);
        seedd_job *jobs[] = {rank_join(0, 1), rank_join(0, 1), rank_join(0, 1)};
        seedd_status status = try_join();
        assert_fails(status, SEEDD_ERROR_LIMIT, limits[limit]);
        assert_other_users_are_served();
        for (int at = 0; at < 3; at++)
            seedd_job_close(jobs[at]);
        assert_all_is_released();
        assert_ok(try_join());
        daemon_end(SIGTERM);
    }
}

Test(guards, a_frame_counts_against_its_user_from_its_header_on) {
    daemon_start_with("user_queued_bytes = 100000");
    struct link stalled = connect_and_greet();
    send_header(&stalled, 0, 90000);
    seedctl_await("status", nullptr, "queued_bytes", "90000");
    struct link second = connect_and_greet();
    send_header(&second, 0, 20000);
    assert_fails(refusal(&second), SEEDD_ERROR_LIMIT, "user_queued_bytes = 100000");
    assert_other_users_are_served();
    link_close(&stalled);
    assert_all_is_released();
}

static seedd_status ask(const Wire__Request *request, Wire__Reply__BodyCase expected,
                        Wire__Reply **reply) {
    struct link link = connect_and_greet();
    seedd_status status = link_call(&link, request, nullptr, &patient, expected, reply);
    link_close(&link);
    return status;
}

static void look_for_others_job(int unused, void *run_key) {
    (void)unused;
    become_other_user();
    Wire__Reply *reply;
    require_ok(ask(&(Wire__Request)REQUEST(JOBS, jobs, &empty), WIRE__REPLY__BODY_JOBS, &reply));
    require(reply->jobs->n_runs == 0);
    Wire__Show show = WIRE__SHOW__INIT;
    show.name = "test";
    show.number = 1;
    require_fails(ask(&(Wire__Request)REQUEST(SHOW, show, &show), WIRE__REPLY__BODY_SHOWN, &reply),
                  SEEDD_ERROR_NOT_FOUND, "you have no");
    Wire__Resume resume = WIRE__RESUME__INIT;
    resume.run_key = *(uint64_t *)run_key;
    require_fails(ask(&(Wire__Request)REQUEST(RESUME, resume, &resume), 0, &reply),
                  SEEDD_ERROR_NOT_FOUND, "record of this run");
    seedd_job_options options = rank_options(0, 2);
    options.timeout = 0.05;
    seedd_job *job;
    require_fails(seedd_job_join(&options, &job), SEEDD_ERROR_TIMEOUT, "rank 1 did not join");
}

static void join_as_second(int rank, void *unused) {
    (void)unused;
    seedd_job_close(rank_join(rank, 2));
}

Test(guards, another_user_can_neither_see_nor_enter_a_job) {
    if (geteuid() != 0)
        cr_skip_test("only root can take a second UID");
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    pid_t waiting = rank_start(1, join_as_second, nullptr);
    seedctl_await("show", "test", "state", "joining");
    rank_finish(rank_start(0, look_for_others_job, &job->session.joined->joined->run_key));
    seedd_job_close(rank_join(0, 2));
    rank_finish(waiting);
    seedd_job_close(job);
}

static int bind_test_socket(void) {
    daemon_prepare();
    struct sockaddr_un address;
    assert_ok(socket_path_address(test_daemon.socket, &address));
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert_eq(bind(fd, (struct sockaddr *)&address, sizeof address), 0);
    return fd;
}

Test(guards, a_full_backlog_is_waited_for_only_until_the_deadline) {
    cr_assert_eq(listen(bind_test_socket(), 0), 0);
    connect_silently();
    struct endpoint endpoint;
    int fd;
    assert_ok(endpoint_choose(nullptr, &endpoint));
    assert_fails(endpoint_connect(&endpoint, &(struct wait){}, &fd), SEEDD_ERROR_TIMEOUT,
                 "in time");
    struct wait brief = {.deadline = wait_now() + 0.1};
    assert_fails(endpoint_connect(&endpoint, &brief, &fd), SEEDD_ERROR_TIMEOUT, "in time");
    cr_assert_geq(wait_now(), brief.deadline);
}

static void listen_as_other_user(int fd, void *unused) {
    (void)unused;
    become_other_user();
    require(listen(fd, 1) == 0);
}

Test(guards, the_client_refuses_another_users_daemon) {
    if (geteuid() != 0)
        cr_skip_test("only root can take a second UID");
    rank_finish(rank_start(bind_test_socket(), listen_as_other_user, nullptr));
    assert_fails(try_join(), SEEDD_ERROR_DENIED, "runs as UID 61234");
}
