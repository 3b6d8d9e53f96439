#include "tests/support/daemon.h"

#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proto/socket_path.h"
#include "tests/support/ranks.h"

struct test_daemon test_daemon;

void daemon_prepare(void) {
    static const char *const launchers[] = {"SEEDD_JOB",           "RANK",
                                            "TORCHELASTIC_RUN_ID", "SLURM_PROCID",
                                            "SLURM_JOB_NAME",      "OMPI_COMM_WORLD_RANK"};
    for (size_t at = 0; at < sizeof launchers / sizeof *launchers; at++)
        unsetenv(launchers[at]);
    snprintf(test_daemon.folder, sizeof test_daemon.folder, "/tmp/seedd-test-XXXXXX");
    require(mkdtemp(test_daemon.folder) && chmod(test_daemon.folder, 0711) == 0);
    snprintf(test_daemon.socket, sizeof test_daemon.socket, "%s/socket", test_daemon.folder);
    snprintf(test_daemon.admin_socket, sizeof test_daemon.admin_socket, "%s/admin",
             test_daemon.folder);
    snprintf(test_daemon.state, sizeof test_daemon.state, "%s/state", test_daemon.folder);
    setenv("SEEDD_SOCKET", test_daemon.socket, 1);
    setenv("XDG_STATE_HOME", test_daemon.folder, 1);
}

void write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "we");
    require(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

int daemon_open_notifications(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/notify", test_daemon.folder);
    unlink(address.sun_path);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    require(bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    setenv("NOTIFY_SOCKET", address.sun_path, 1);
    return fd;
}

void daemon_await_notification(int fd, const char *words) {
    char notification[256] = "";
    while (!strstr(notification, words)) {
        while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 100) <= 0)
            require(waitpid(test_daemon.pid, nullptr, WNOHANG) == 0);
        ssize_t length = recv(fd, notification, sizeof notification - 1, 0);
        require(length > 0);
        notification[length] = '\0';
    }
}

static void become_daemon(int unused, void *config_path) {
    (void)unused;
    /* For tests that were packed for another machine. */
    const char *moved = getenv("SEEDD_TEST_DAEMON");
    execl(moved ? moved : SEEDD_PROGRAM, "seedd", "--socket", test_daemon.socket, "--state-dir",
          test_daemon.state, "--config", config_path, "--admin-socket", test_daemon.admin_socket,
          nullptr);
    abort();
}

void daemon_start_with(const char *config) {
    if (!*test_daemon.folder)
        daemon_prepare();
    char config_path[64];
    snprintf(config_path, sizeof config_path, "%s/config", test_daemon.folder);
    write_file(config_path, config);
    int notifications = daemon_open_notifications();
    test_daemon.pid = rank_start(0, become_daemon, config_path);
    unsetenv("NOTIFY_SOCKET");
    daemon_await_notification(notifications, "READY=1");
    close(notifications);
}

void daemon_start(void) {
    daemon_start_with("");
}

void daemon_end(int signal) {
    if (signal == SIGKILL) {
        rank_kill(test_daemon.pid);
    } else {
        kill(test_daemon.pid, signal);
        rank_finish(test_daemon.pid);
    }
    test_daemon.pid = 0;
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *walk) {
    (void)file;
    (void)kind;
    (void)walk;
    return remove(path);
}

void daemon_stop(void) {
    if (test_daemon.pid)
        daemon_end(SIGTERM);
    nftw(test_daemon.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    test_daemon = (struct test_daemon){};
}
