/* Runs the daemon's store on a disk that fails at each point in turn, and then loses power.
 * Whatever it acknowledged must still be there. */
#include <criterion/criterion.h>
#include <unistd.h>

#include "daemon/jobs/history.h"
#include "daemon/jobs/marks.h"
#include "daemon/jobs/state_store.h"
#include "daemon/store/database.h"
#include "proto/message.h"
#include "tests/fault/chance.h"
#include "tests/fault/disk.h"
#include "tests/support/daemon.h"
#include "tests/support/ranks.h"

enum {
    ROUNDS = 2, /* in each of two lives of the daemon */
    SHORT_TRIALS = 24,
    CHECKPOINT_BYTES = 4200 << 10
};

static struct acknowledged {
    int runs;
    uint64_t mark;
    uint64_t seeds[2 * ROUNDS]; /* by run; 0 where none is promised */
    bool intact;
} *acknowledged;

static seedd_status outcome;
static bool with_checkpoint; /* thousands of writes, so only where syncs fail */

static void set_up(void) {
    daemon_prepare();
    acknowledged = ranks_share(sizeof *acknowledged);
}

TestSuite(storage, .init = set_up, .fini = daemon_stop, .timeout = 3000);

static void note(struct mark_call *call, seedd_status status) {
    (void)call;
    outcome = status;
}

static seedd_status call_store(void (*operation)(struct mark_call *), struct mark_call *call) {
    call->job = "job";
    call->lease = "lease";
    call->least = call->most = 100;
    call->done = note;
    operation(call);
    return outcome;
}

/* A call may fail only because of the fault, and must work once that is over. */
#define persist(call)                                                                              \
    do {                                                                                           \
        if ((call) != SEEDD_OK) {                                                                  \
            require(disk_has_failed());                                                            \
            disk_repair();                                                                         \
            require_ok(call);                                                                      \
        }                                                                                          \
    } while (0)

static void lease_and_raise(void) {
    struct mark_call call = {};
    persist(call_store(database_marks.reserve, &call));
    require(call.first >= acknowledged->mark);
    acknowledged->mark = call.end;

    Wire__Mark mark = WIRE__MARK__INIT;
    mark.lease = "lease";
    mark.end = call.end + 1000;
    Wire__Marks marks = WIRE__MARKS__INIT;
    marks.marks = (Wire__Mark *[]){&mark};
    marks.n_marks = 1;
    call.marks = &marks;
    persist(call_store(database_marks.raise, &call));
    acknowledged->mark = mark.end;
}

static void start_run_and_adopt(int number) {
    static char filler[CHECKPOINT_BYTES + 1];
    Wire__Plan plan = WIRE__PLAN__INIT;
    plan.name = "job";
    plan.seed = 1;
    Wire__Run run = WIRE__RUN__INIT;
    run.plan = &plan;
    run.state = WIRE__RUN_STATE__RUN_RUNNING;
    Wire__Rank rank = WIRE__RANK__INIT;
    persist(history_add_run(0, number, &run, &rank, 1));
    acknowledged->seeds[number] = plan.seed;

    /* Unsynced writes come between the synced ones. */
    rank.waiting_in = memset(filler, 'x', number == 2 && with_checkpoint ? CHECKPOINT_BYTES : 9000);
    persist(history_save_rank(run.number, &rank));
    memset(filler, 0, strlen(filler));
    plan.seed++;
    persist(store_save_seed(&run));
    acknowledged->seeds[number] = plan.seed;
}

static void live_until_killed(int unused, void *synchronous) {
    (void)unused;
    disk_mount(synchronous);
    persist(database_open(test_daemon.state));
    for (int round = 0; round < ROUNDS; round++) {
        start_run_and_adopt(acknowledged->runs++);
        lease_and_raise();
    }
    _exit(0);
}

static void audit(int unused, void *context) {
    (void)unused;
    (void)context;
    disk_mount(nullptr);
    struct mark_call call = {};
    bool intact = database_open(test_daemon.state) == SEEDD_OK &&
                  call_store(database_marks.reserve, &call) == SEEDD_OK &&
                  call.first >= acknowledged->mark;
    for (int number = 0; intact && number < acknowledged->runs; number++) {
        Wire__Run *run;
        require_ok(history_find_key(0, number, &run));
        intact = (run ? run->plan->seed : 0) >= acknowledged->seeds[number];
        message_free(run);
    }
    acknowledged->intact = intact;
    _exit(0);
}

/* Power goes at the end of the life that has the fault, or of the next. */
static bool survives(enum fault fault, uint64_t nth, const char *synchronous, uint64_t *events) {
    *acknowledged = (struct acknowledged){};
    disk_create(fault, nth);
    rank_finish(rank_start(0, live_until_killed, (void *)synchronous));
    if (!disk_has_failed() || nth % 3 == 0)
        rank_finish(rank_start(0, live_until_killed, (void *)synchronous));
    *events = disk_events();
    disk_repair();
    disk_lose_power(nth % 2 ? 0 : nth);
    rank_finish(rank_start(0, audit, nullptr));
    disk_destroy();
    return acknowledged->intact;
}

static void fail_each_in_turn(enum fault fault, const char *name) {
    uint64_t total, events, counter = 0;
    with_checkpoint = fault == FAULT_SYNC;
    cr_assert(survives(fault, UINT64_MAX, nullptr, &total));
    cr_assert_gt(total, 10);
    uint64_t stride = fault_is_long() || fault == FAULT_SYNC ? 1 : 1 + total / SHORT_TRIALS;
    for (uint64_t nth = 1; nth <= total; nth += 1 + chance(&counter, 2 * stride - 1))
        cr_assert(survives(fault, nth, nullptr, &events), "%s %ju lost data", name, (uintmax_t)nth);
    if (fault_is_long())
        printf("%s: failed at each of %ju points\n", name, (uintmax_t)total);
}

Test(storage, a_power_cut_at_any_point_loses_nothing) {
    fail_each_in_turn(FAULT_DEATH, "power");
}

Test(storage, a_failed_write_loses_nothing) {
    fail_each_in_turn(FAULT_WRITE, "write");
}

Test(storage, a_full_disk_loses_nothing) {
    fail_each_in_turn(FAULT_FULL, "space");
}

Test(storage, a_failed_sync_loses_nothing) {
    fail_each_in_turn(FAULT_SYNC, "sync");
}

Test(storage, a_failed_allocation_loses_nothing) {
    fail_each_in_turn(FAULT_ALLOCATION, "allocation");
}

Test(storage, this_disk_catches_a_store_that_syncs_too_little) {
    uint64_t events;
    cr_assert(survives(FAULT_NONE, UINT64_MAX, "FULL", &events));
    cr_assert_not(survives(FAULT_NONE, UINT64_MAX, "NORMAL", &events));
    cr_assert_not(survives(FAULT_NONE, UINT64_MAX, "OFF", &events));
}
