/* The daemon as an operator meets it: its start, its database, its configuration and systemd. */
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/socket_path.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/program.h"
#include "tests/support/ranks.h"

static void enter_folder(void) {
    daemon_prepare();
    cr_assert_eq(chdir(test_daemon.folder), 0);
}

TestSuite(service, .init = enter_folder, .fini = daemon_stop, .timeout = 60);

/* Later options replace the first ones. */
#define assert_refuses_to_start(words, ...)                                                        \
    do {                                                                                           \
        struct program_result result = program_run((const char *[]){                               \
            SEEDD_PROGRAM, "--socket", "socket", "--state-dir", "state", __VA_ARGS__, nullptr});   \
        cr_assert(result.exit_code == 1 && strstr(result.output, words), "%s", result.output);     \
    } while (0)

Test(service, it_takes_no_socket_or_database_that_is_in_use_and_cleans_up_its_own) {
    daemon_start();
    assert_refuses_to_start("another daemon is using socket", "--state-dir", "other");
    assert_refuses_to_start("another daemon is using the database", "--socket", "second");
    assert_refuses_to_start("not a socket", "--state-dir", "other", "--socket", "config");
    char long_path[200] = "";
    memset(long_path, 'x', 108);
    assert_refuses_to_start("too long", "--state-dir", "unmade", "--socket", long_path);
    cr_assert_neq(access("unmade", F_OK), 0);
    seedd_job_close(rank_join(0, 1));

    struct stat file;
    cr_assert(stat("state/seedd.db-wal", &file) == 0 && (file.st_mode & 077) == 0);
    daemon_end(SIGINT);
    cr_assert_neq(access("socket", F_OK), 0);
}

static void edit_database(const char *sql) {
    sqlite3 *database;
    sqlite3_open("state/seedd.db", &database);
    cr_assert_eq(sqlite3_exec(database, sql, nullptr, nullptr, nullptr), SQLITE_OK);
    sqlite3_close(database);
}

static void assert_database_is_refused_untouched(const char *words) {
    program_run((const char *[]){"cp", "state/seedd.db", "before", nullptr});
    assert_refuses_to_start(words, "--node", "n");
    cr_assert_eq(
        program_run((const char *[]){"cmp", "state/seedd.db", "before", nullptr}).exit_code, 0);
}

Test(service, a_newer_foreign_or_damaged_database_is_refused_and_left_as_it_is) {
    daemon_start();
    seedd_job_close(rank_join(0, 1));
    daemon_end(SIGTERM);
    edit_database("INSERT INTO migrations VALUES (999, 0)");
    assert_database_is_refused_untouched("schema version 999, newer");
    edit_database("DROP TABLE migrations");
    assert_database_is_refused_untouched("not seedd's");
    int file = open("state/seedd.db", O_WRONLY);
    cr_assert_eq(pwrite(file, "scribble", 8, 2 * 4096), 8);
    close(file);
    assert_database_is_refused_untouched("damaged");
}

Test(service, a_seed_that_cannot_be_written_is_not_acknowledged_and_it_recovers) {
    daemon_start();
    struct rlimit before;
    prlimit(test_daemon.pid, RLIMIT_FSIZE, nullptr, &before);
    prlimit(test_daemon.pid, RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max}, nullptr);
    seedd_job *job;
    assert_fails(seedd_job_join(nullptr, &job), SEEDD_ERROR_STORAGE, "database failed");
    prlimit(test_daemon.pid, RLIMIT_FSIZE, &before, nullptr);
    seedd_job_close(rank_join(0, 1));
    cr_assert_eq(json_array_size(seedctl_json("jobs", nullptr)), 1);
}

Test(service, history_keeps_the_newest_runs_and_those_that_are_running) {
    daemon_start_with("history_runs = 3");
    seedd_job *oldest = rank_join(0, 1);
    for (int run = 2; run <= 9; run++)
        seedd_job_close(rank_join(0, 1));
    json_t *runs = seedctl_json("jobs", nullptr);
    cr_assert_eq(json_array_size(runs), 4);
    cr_assert_str_eq(json_at(runs, "2.run"), "7");
    cr_assert_str_eq(json_at(runs, "3.state"), "running");
    seedd_job_close(oldest);
    daemon_end(SIGTERM);
    /* The count overflows unless the ranks of expired runs have gone too. */
    edit_database("SELECT abs(-9223372036854775807 - (count(*) != 4)) FROM ranks");
}

Test(service, a_configuration_may_have_a_bom_crlf_and_stray_spaces) {
    daemon_start_with(
        "\xef\xbb\xbf# limits\r\nhistory_runs=5 # few\r\n\r\n \t user_jobs =  1 \r\n");
    seedd_job *first = rank_join(0, 1);
    seedd_job *second;
    assert_fails(seedd_job_join(nullptr, &second), SEEDD_ERROR_LIMIT, "user_jobs = 1");
    seedd_job_close(first);
}

Test(service, a_bad_configuration_names_its_line) {
    static const char *const cases[][2] = {
        {"\nuser_job = 1\nwrong = 2", "line 2: unknown key \"user_job\""},
        {"# note\ruser_jobs = 1\r", "line 1: save the file as UTF-8, with LF or CRLF"},
        {"user_jobs = -1", "line 1: user_jobs is \"-1\""},
        {"user_jobs = 4G", "line 1: user_jobs is \"4G\""},
        {"user_jobs = 99999999999999999999", "line 1: user_jobs is"},
        {"# note\n\nuser_jobs\nwrong = 1", "line 3: expected KEY = VALUE"},
        {"\033[2J = 1", "unknown key \"\\x1b[2J\""}};
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++) {
        write_file("config", cases[at][0]);
        assert_refuses_to_start(cases[at][1], "--config", "config");
    }
    assert_refuses_to_start("cannot open missing", "--config", "missing");
}

static void start_as_systemd_does(int listener, void *unused) {
    (void)unused;
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    setenv("LISTEN_PID", pid, 1);
    setenv("LISTEN_FDS", "1", 1);
    setenv("WATCHDOG_USEC", "50000", 1);
    dup2(listener, 3);
    execl(SEEDD_PROGRAM, "seedd", "--socket", "unused", "--state-dir", "state", nullptr);
    abort();
}

Test(service, it_serves_systemds_socket_and_reports_readiness_and_health) {
    struct sockaddr_un address;
    assert_ok(socket_path_address(test_daemon.socket, &address));
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);
    cr_assert(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
              listen(listener, 8) == 0);
    int notifications = daemon_open_notifications();
    test_daemon.pid = rank_start(listener, start_as_systemd_does, nullptr);
    daemon_await_notification(notifications, "READY=1");
    daemon_await_notification(notifications, "WATCHDOG=1");
    daemon_await_notification(notifications, "WATCHDOG=1");
    close(notifications);
    seedd_job_close(rank_join(0, 1));
    daemon_end(SIGTERM);
    cr_assert_eq(access("socket", F_OK), 0, "it removed systemd's socket");
}

/* The number of times that it has gone to sleep, or 0 if it is awake. */
static long count_sleeps(void) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", test_daemon.pid);
    const char *status = program_run((const char *[]){"cat", path, nullptr}).output;
    const char *field = "\nvoluntary_ctxt_switches:";
    return strstr(status, "(sleeping)") ? strtol(strstr(status, field) + strlen(field), nullptr, 10)
                                        : 0;
}

Test(service, with_a_quiet_job_it_never_wakes) {
    daemon_start();
    seedd_job *job = rank_join(0, 1);
    long before;
    while ((before = count_sleeps()) == 0)
        usleep(10000);
    usleep(1200000);
    cr_assert_eq(count_sleeps(), before);
    seedd_job_close(job);
}
