/* Kills the daemon and its clients at random moments, while they lease and join. */
#include <criterion/criterion.h>
#include <signal.h>
#include <unistd.h>

#include <seedd.h>

#include "tests/fault/chance.h"
#include "tests/support/daemon.h"
#include "tests/support/ranks.h"

enum {
    CLIENTS = 64,
    LEASE_NAMES = 3,
    MOST_RANGES = 1 << 23,
    MOST_JOBS = 1 << 17
};

static const char configuration[] = "history_runs = 1000000\n";

struct range {
    uint64_t name, first;
    _Atomic uint64_t end; /* written last; 0 if its client was killed before */
};

static struct record {
    atomic_int range_count, job_count, stopping;
    struct range ranges[MOST_RANGES];
    _Atomic uint64_t seeds[MOST_JOBS];
} *record;

TestSuite(kills, .fini = daemon_stop, .timeout = 3000);

/* Only a missing daemon may fail a call. A hang would show as a timeout. */
static bool answered(seedd_status status) {
    require(status == SEEDD_OK || status == SEEDD_ERROR_DAEMON);
    return status == SEEDD_OK;
}

static seedd_leases *open_leases(const char *job) {
    seedd_leases *leases;
    require_ok(seedd_leases_open(
        job, &(seedd_leases_options){.size = sizeof(seedd_leases_options), .timeout = 60},
        &leases));
    return leases;
}

/* The large counts empty the daemon's pool, so that kills also land in its writes. */
static bool take_lease(seedd_leases *leases, uint64_t *counter) {
    uint64_t name = chance(counter, LEASE_NAMES);
    uint64_t count = 1 + chance(counter, chance(counter, 64) ? 1000 : UINT64_C(1) << 44);
    seedd_generator *lease;
    if (!answered(seedd_leases_take(leases, (char[]){(char)('a' + name), 0}, count, &lease)))
        return false;
    int at = record->range_count++;
    require(at < MOST_RANGES);
    struct range *range = &record->ranges[at];
    range->name = name;
    require_ok(seedd_generator_get_offset(lease, &range->first));
    range->end = range->first + count;
    seedd_generator_close(lease);
    return true;
}

static void draw_seed(uint64_t *counter) {
    int number = record->job_count++;
    require(number < MOST_JOBS);
    char name[16];
    snprintf(name, sizeof name, "%d", number);
    seedd_job_options options = rank_options(0, 1);
    options.name = name;
    seedd_job *job;
    if (answered(seedd_job_join(&options, &job)) &&
        (chance(counter, 2) || answered(seedd_job_adopt_seed(job, *counter))))
        record->seeds[number] = seedd_job_seed(job);
    seedd_job_close(job);
}

static void run_client(int life, void *unused) {
    (void)unused;
    uint64_t counter = (uint64_t)(life + 1) << 32;
    seedd_leases *leases = open_leases("test");
    while (!record->stopping) {
        for (uint64_t burst = chance(&counter, 8); burst > 0; burst--)
            take_lease(leases, &counter);
        if (chance(&counter, 64) == 0)
            draw_seed(&counter);
        usleep(chance(&counter, 30000));
    }
    require(take_lease(leases, &counter));
    seedd_leases_close(leases);
}

static void become_daemon(int unused, void *context) {
    (void)unused;
    (void)context;
    execl(SEEDD_PROGRAM, "seedd", "--socket", test_daemon.socket, "--state-dir", test_daemon.state,
          nullptr);
    abort();
}

static int compare_ranges(const void *left, const void *right) {
    const struct range *a = left;
    const struct range *b = right;
    if (a->name != b->name)
        return a->name < b->name ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void check_no_overlap(void) {
    qsort(record->ranges, record->range_count, sizeof *record->ranges, compare_ranges);
    uint64_t ends[LEASE_NAMES] = {};
    for (struct range *range = record->ranges; range < record->ranges + record->range_count;
         range++) {
        if (range->end == 0)
            continue;
        require(range->first >= ends[range->name]);
        ends[range->name] = range->end;
    }
}

static int check_seeds(void) {
    int checked = 0;
    for (int number = 0; number < record->job_count; number++) {
        if (record->seeds[number] == 0)
            continue;
        char name[16];
        snprintf(name, sizeof name, "%d", number);
        seedd_leases *leases = open_leases(name);
        seedd_generator *lease;
        uint64_t seed;
        require_ok(seedd_leases_take(leases, "a", 1, &lease));
        require_ok(seedd_generator_get_seed(lease, &seed));
        require(seed == record->seeds[number]);
        seedd_generator_close(lease);
        seedd_leases_close(leases);
        checked++;
    }
    return checked;
}

Test(kills, no_range_comes_twice_no_seed_is_lost_and_nobody_hangs) {
    int kills = fault_is_long() ? 1000 : 25;
    record = ranks_share(sizeof *record);
    daemon_start_with(configuration);
    seedd_job_close(rank_join(0, 1));
    pid_t clients[CLIENTS];
    int lives = 0;
    for (; lives < CLIENTS; lives++)
        clients[lives] = rank_start(lives, run_client, nullptr);

    uint64_t counter = 0;
    for (int kill = 0; kill < kills; kill++) {
        usleep(chance(&counter, 80000));
        pid_t *victim = &clients[chance(&counter, CLIENTS)];
        rank_kill(*victim);
        daemon_end(SIGKILL);
        if (chance(&counter, 4) == 0) {
            pid_t starting = rank_start(0, become_daemon, nullptr);
            usleep(chance(&counter, 10000));
            rank_kill(starting);
        }
        *victim = rank_start(lives++, run_client, nullptr);
        daemon_start_with(configuration);
    }
    record->stopping = true;
    for (int client = 0; client < CLIENTS; client++)
        rank_finish(clients[client]);

    check_no_overlap();
    int seeds = check_seeds();
    cr_assert(record->range_count > CLIENTS && seeds > 0);
    if (fault_is_long())
        printf("%d kills, %d leases, %d seeds\n", kills, record->range_count, seeds);
}
