/* Restarts under a service manager. The test plays systemd: it owns the socket and the store. */
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include <seedd.h>

#include "proto/socket_path.h"
#include "proto/text.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"

enum {
    STORE_SIZE = 8,
    HIGH_DESCRIPTOR = 100
};

static struct {
    int notifications;
    int count;
    struct stored {
        int fd;
        char name[64];
    } store[STORE_SIZE]; /* the first is the socket */
} manager;

static void add_to_store(int fd, const char *name) {
    require(manager.count < STORE_SIZE);
    struct stored *stored = &manager.store[manager.count++];
    stored->fd = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
    snprintf(stored->name, sizeof stored->name, "%s", name);
    close(fd);
}

static void remove_from_store(const char *name) {
    for (int at = manager.count - 1; at > 0; at--) {
        if (strcmp(manager.store[at].name, name) == 0) {
            close(manager.store[at].fd);
            manager.store[at] = manager.store[--manager.count];
        }
    }
}

/* Serves notifications until one has `words`. */
static void manage_until(const char *words) {
    for (bool seen = false; !seen;) {
        char text[256] = "";
        struct {
            struct cmsghdr header;
            int fd;
        } control = {.fd = -1};
        struct msghdr packet = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                                .msg_iovlen = 1,
                                .msg_control = &control,
                                .msg_controllen = sizeof control};
        require(recvmsg(manager.notifications, &packet, 0) > 0);
        const char *name = strrchr(text, '=') + 1;
        if (strstr(text, "FDSTORE=1"))
            add_to_store(control.fd, name);
        if (strstr(text, "FDSTOREREMOVE=1"))
            remove_from_store(name);
        seen = strstr(text, words);
    }
}

static void become_daemon(int unused, void *nothing) {
    (void)unused;
    (void)nothing;
    struct text names = {0}, count = {0}, pid = {0};
    for (int at = 0; at < manager.count; at++) {
        dup2(manager.store[at].fd, 3 + at);
        text_append(&names, "%s%s", at ? ":" : "", manager.store[at].name);
    }
    text_append(&count, "%d", manager.count);
    text_append(&pid, "%d", getpid());
    setenv("LISTEN_FDNAMES", names.bytes, 1);
    setenv("LISTEN_FDS", count.bytes, 1);
    setenv("LISTEN_PID", pid.bytes, 1);
    execl(SEEDD_PROGRAM, "seedd", "--state-dir", test_daemon.state, nullptr);
    abort();
}

static void start_service(void) {
    test_daemon.pid = rank_start(0, become_daemon, nullptr);
    manage_until("READY=1");
}

static void start_manager(void) {
    daemon_prepare();
    struct sockaddr_un address;
    require_ok(socket_path_address(test_daemon.socket, &address));
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    require(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
            listen(listener, 8) == 0);
    add_to_store(listener, "seedd.socket");
    manager.notifications = daemon_open_notifications();
    start_service();
}

TestSuite(restart, .init = start_manager, .fini = daemon_stop, .timeout = 60);

static void draw_once(seedd_job *job) {
    float value;
    seedd_tensor out = {.data = &value, .dtype = SEEDD_F32};
    require_ok(seedd_generator_uniform(seedd_job_generator(job), &out, 0, 1, nullptr));
}

static void draw_and_hang(int rank, void *drawn) {
    seedd_job *job = rank_join(rank, 1);
    require_ok(seedd_generator_seek(seedd_job_generator(job), 7));
    draw_once(job);
    *(atomic_int *)drawn = 1;
    pause();
}

static pid_t start_hung_rank(void) {
    atomic_int *drawn = ranks_share(sizeof *drawn);
    pid_t rank = rank_start(0, draw_and_hang, drawn);
    ranks_await(drawn, 1);
    manage_until("FDSTORE=1");
    return rank;
}

Test(restart, a_hung_rank_stays_in_view_through_a_crash_and_an_upgrade) {
    pid_t rank = start_hung_rank();
    for (int round = 0; round < 2; round++) {
        daemon_end(round ? SIGTERM : SIGKILL);
        start_service();
        json_t *shown = seedctl_json("show", "test");
        cr_assert_str_eq(json_at(shown, "ranks.0.state"), "running");
        cr_assert_str_eq(json_at(shown, "ranks.0.step"), "7");
    }
    rank_kill(rank);
    manage_until("FDSTOREREMOVE=1");
    cr_assert_eq(manager.count, 1);
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "state"), "aborted");
}

Test(restart, a_rank_that_died_meanwhile_leaves_its_last_draw) {
    pid_t rank = start_hung_rank();
    daemon_end(SIGKILL);
    rank_kill(rank);
    add_to_store(dup(manager.store[1].fd), "from-a-later-version");
    start_service();
    cr_assert_eq(manager.count, 1);
    json_t *shown = seedctl_json("show", "test");
    cr_assert_str_eq(json_at(shown, "ranks.0.state"), "dead");
    cr_assert_str_eq(json_at(shown, "ranks.0.step"), "7");
}

Test(restart, a_rank_takes_its_place_back_at_its_next_step) {
    seedd_job *job = rank_join(0, 1);
    manage_until("FDSTORE=1");
    daemon_end(SIGKILL);
    draw_once(job);
    start_service();
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "ranks.0.draws"), "1");
    assert_ok(seedd_generator_seek(seedd_job_generator(job), 1));
    manage_until("FDSTORE=1");
    cr_assert_eq(manager.count, 2);
    assert_ok(seedd_job_verify(job, nullptr, 0, nullptr));
    seedd_job_close(job);
    manage_until("FDSTOREREMOVE=1");
    cr_assert_eq(manager.count, 1);
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "state"), "ended");
    cr_assert_str_eq(json_at(seedctl_json("status", nullptr), "jobs"), "0");
}
