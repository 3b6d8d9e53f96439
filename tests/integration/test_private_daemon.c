/* Linked with the shared library, which finds the daemon beside itself. */
#include <dlfcn.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <seedd.h>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"

static char folder[1024];

static const char *in_folder(const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

/* Its path is far longer than a socket's may be. Daemons become this process's children. */
static void prepare(void) {
    daemon_prepare();
    if (access("/run/seedd", F_OK) == 0)
        cr_skip_test("the system service is installed, so no private daemon would start");
    unsetenv("SEEDD_SOCKET");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    char home[256];
    snprintf(home, sizeof home, "%s/%0150d", test_daemon.folder, 0);
    setenv("XDG_STATE_HOME", home, 1);
    struct utsname host;
    uname(&host);
    snprintf(folder, sizeof folder, "%s/seedd/%s", home, host.nodename);
}

TestSuite(private_daemon, .init = prepare, .fini = daemon_stop, .timeout = 60);

static void make_folder(const char *mode) {
    cr_assert_eq(
        program_run((const char *[]){"mkdir", "-p", "-m", mode, folder, nullptr}).exit_code, 0);
}

static pid_t adopt_daemon(void) {
    json_t *status = seedctl_await("status", nullptr, "version", SEEDD_VERSION);
    return test_daemon.pid = (pid_t)json_integer_value(json_object_get(status, "pid"));
}

static void join_and_leave(int rank, void *world_size) {
    seedd_job_close(rank_join(rank, *(int *)world_size));
}

Test(private_daemon, sixty_four_ranks_at_once_get_exactly_one) {
    ranks_run_processes(64, join_and_leave, &(int){64});
    adopt_daemon();
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "ranks.63.state"), "left");
    daemon_end(SIGTERM);
    cr_assert_eq(wait(nullptr), -1, "another daemon was started");
}

Test(private_daemon, it_exits_when_idle_and_the_next_one_has_its_history) {
    make_folder("700");
    write_file(in_folder("seedd.conf"), "idle_seconds = 1\n");
    seedd_job *job = rank_join(0, 1);
    pid_t daemon = adopt_daemon();
    usleep(1300000);
    cr_assert_eq(waitpid(daemon, nullptr, WNOHANG), 0, "it left a running job");
    seedd_job_close(job);
    rank_finish(daemon);
    test_daemon.pid = 0;
    cr_assert_eq(SEEDCTL("status").exit_code, 3);
    cr_assert_neq(access(in_folder("socket"), F_OK), 0);

    unlink(in_folder("seedd.conf"));
    cr_assert_str_eq(json_at(seedctl_json("show", "test"), "state"), "ended");
    adopt_daemon();
    daemon_end(SIGTERM);
    cr_assert_eq(program_run((const char *[]){SEEDD_PROGRAM, "--private", nullptr}).exit_code, 0);
    adopt_daemon();
}

Test(private_daemon, a_killed_one_is_started_again_by_a_seek_or_a_join) {
    seedd_job *job = rank_join(0, 1);
    adopt_daemon();
    daemon_end(SIGKILL);
    assert_ok(seedd_generator_seek(nullptr, 1));
    adopt_daemon();
    assert_ok(seedd_generator_seek(nullptr, 2));
    seedctl_await("show", "test", "ranks.0.step", "2");
    daemon_end(SIGKILL);
    seedd_job_close(job);
    ranks_run_threads(4, join_and_leave, &(int){4});
    adopt_daemon();
}

Test(private_daemon, none_starts_without_a_history_or_because_a_named_daemon_is_down) {
    cr_assert_eq(SEEDCTL("status").exit_code, 3);
    cr_assert_eq(SEEDCTL("jobs").exit_code, 3);
    setenv("SEEDD_SOCKET", test_daemon.socket, 1);
    seedd_job *job;
    assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_DAEMON, test_daemon.socket);
    cr_assert_neq(access(folder, F_OK), 0);
}

Test(private_daemon, a_folder_that_another_user_could_have_planted_is_refused) {
    seedd_job *job;
    make_folder("777");
    assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_DENIED, "only you own");
    if (chmod(folder, 0755) == 0 && chown(folder, geteuid() + 1, -1) == 0)
        assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_DENIED, "only you own");
    cr_assert(rmdir(folder) == 0 && symlink(test_daemon.folder, folder) == 0);
    assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_DENIED, "only you own");
}

Test(private_daemon, the_reason_why_it_cannot_start_reaches_the_caller) {
    make_folder("700");
    write_file(in_folder("seedd.db"), "This is some other file, and long enough to have a header.");
    seedd_job *job;
    assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_DAEMON, "not a database");
}

static void join_through_library(int unused, void *path) {
    (void)unused;
    void *library = dlopen(path, RTLD_NOW);
    require(library && chdir("/") == 0);
    seedd_status (*join)(const seedd_job_options *, seedd_job **) =
        dlsym(library, "seedd_job_join");
    seedd_job *job;
    require(join != seedd_job_join && join(nullptr, &job) == SEEDD_OK);
}

Test(private_daemon, it_is_found_in_a_wheel_and_in_a_moved_prefix) {
    static const char *const layouts[][2] = {
        {"wheel/libseedd.so", "wheel/seedd"},
        {"prefix/" LIBRARY_FOLDER "/libseedd.so", "prefix/" PROGRAM_FOLDER "/seedd"}};
    Dl_info built;
    char library[PATH_MAX];
    cr_assert(dladdr(dlsym(RTLD_NEXT, "seedd_job_join"), &built) &&
              realpath(built.dli_fname, library));
    cr_assert_eq(chdir(test_daemon.folder), 0);
    for (int at = 0; at < 2; at++) {
        program_run((const char *[]){"install", "-D", library, layouts[at][0], nullptr});
        program_run((const char *[]){"install", "-D", SEEDD_PROGRAM, layouts[at][1], nullptr});
        rank_finish(rank_start(0, join_through_library, (void *)layouts[at][0]));
        char link[64], running[PATH_MAX];
        snprintf(link, sizeof link, "/proc/%d/exe", adopt_daemon());
        cr_assert(realpath(link, running) && strstr(running, layouts[at][1]));
        daemon_end(SIGTERM);
    }
}
