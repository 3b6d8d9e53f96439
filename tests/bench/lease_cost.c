/* lease_cost MODE CLIENTS COUNT [SOCKET]: each client, a process, takes COUNT ranges one at a time.
 * It prints the seconds for one range, over all clients. Modes:
 *   seedd   leases on one handle        seedd-once  opens a handle for each lease
 *   redis   INCRBY on one connection    redis-once  connects for each
 *   jobs    joins a new job for each lease */
#include <sys/socket.h>
#include <unistd.h>

#include <seedd.h>

#include "client/job/wait.h"
#include "proto/socket_path.h"
#include "tests/support/ranks.h"

static long count, per_connection;
static const char *redis_socket;

static void take_leases(int client, void *unused) {
    (void)client;
    (void)unused;
    for (long taken = 0; taken < count;) {
        seedd_leases *leases;
        require_ok(seedd_leases_open("test", nullptr, &leases));
        for (long end = taken + per_connection; taken < end; taken++) {
            seedd_generator *lease;
            require_ok(seedd_leases_take(leases, "rollouts", 1000, &lease));
            seedd_generator_close(lease);
        }
        seedd_leases_close(leases);
    }
}

static void increment(int client, void *unused) {
    static const char command[] = "*3\r\n$6\r\nINCRBY\r\n$8\r\nrollouts\r\n$4\r\n1000\r\n";
    (void)client;
    (void)unused;
    struct sockaddr_un address;
    require_ok(socket_path_address(redis_socket, &address));
    for (long taken = 0; taken < count;) {
        int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
        require(connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
        for (long end = taken + per_connection; taken < end; taken++) {
            char reply[32];
            require(write(fd, command, sizeof command - 1) == sizeof command - 1);
            ssize_t length = read(fd, reply, sizeof reply);
            require(length > 0 && reply[0] == ':' && reply[length - 1] == '\n');
        }
        close(fd);
    }
}

static void lease_in_new_jobs(int client, void *unused) {
    (void)unused;
    for (long number = 0; number < count; number++) {
        char name[64];
        snprintf(name, sizeof name, "%d-%d-%ld", getpid(), client, number);
        seedd_job_options options = rank_options(0, 1);
        options.name = name;
        seedd_job *job;
        seedd_generator *lease;
        require_ok(seedd_job_join(&options, &job));
        require_ok(seedd_job_lease(job, "rollouts", 1000, &lease));
        seedd_generator_close(lease);
        seedd_job_close(job);
    }
}

int main(int word_count, char **words) {
    require(word_count == 4 || word_count == 5);
    const char *mode = words[1];
    int clients = (int)strtol(words[2], nullptr, 10);
    count = strtol(words[3], nullptr, 10);
    per_connection = strstr(mode, "once") ? 1 : count;
    redis_socket = words[4];
    rank_body *body = lease_in_new_jobs;
    if (strcmp(mode, "jobs") != 0)
        body = strstr(mode, "redis") ? increment : take_leases;

    /* A new seed, so that every measurement pays for its syncs. */
    seedd_job_close(rank_join(0, 1));
    double start = wait_now();
    ranks_run_processes(clients, body, nullptr);
    printf("%g\n", (wait_now() - start) / (double)count / clients);
    return 0;
}
