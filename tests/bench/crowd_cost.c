/* crowd_cost RANKS: one thread speaks for all the ranks of a job, so that the time is the daemon's
 * and not the scheduler's. It prints the best seconds from the first connect to the last seed. */
#include <math.h>
#include <sys/resource.h>

#include "tests/support/wire.h"

enum {
    RUNS = 3
};

static void send_join(struct link *link, int32_t rank, int32_t ranks) {
    Wire__Axis axis = WIRE__AXIS__INIT;
    axis.name = "dp";
    Wire__Plan plan = WIRE__PLAN__INIT;
    plan.name = "crowd";
    plan.world_size = plan.local_size = axis.size = ranks;
    plan.mesh = (Wire__Axis *[]){&axis};
    plan.n_mesh = 1;
    Wire__Join join = WIRE__JOIN__INIT;
    join.plan = &plan;
    join.rank = rank;
    join.timeout_ms = 60000;
    *link = connect_and_greet();
    require_ok(link_send(link, &(Wire__Request)REQUEST(JOIN, join, &join), nullptr, &patient));
}

static void await_reply(struct link *link) {
    Wire__Reply *reply = nullptr;
    while (!reply) {
        require_ok(wait_for(&patient, link->fd, POLLIN));
        require_ok(link_poll(link, &reply));
    }
    message_free(reply);
}

int main(int count, char **words) {
    require(count == 2);
    int32_t ranks = (int32_t)strtol(words[1], nullptr, 10);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct link *links = calloc(ranks, sizeof *links);
    Wire__Request leave = REQUEST(LEAVE, leave, &(Wire__Empty)WIRE__EMPTY__INIT);
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = wait_now();
        for (int32_t rank = 0; rank < ranks; rank++)
            send_join(&links[rank], rank, ranks);
        for (int32_t rank = 0; rank < ranks; rank++)
            await_reply(&links[rank]);
        best = fmin(best, wait_now() - start);
        for (int32_t rank = 0; rank < ranks; rank++) {
            require_ok(link_send(&links[rank], &leave, nullptr, &patient));
            await_reply(&links[rank]);
            link_close(&links[rank]);
        }
    }
    free(links);
    printf("%g\n", best);
    return 0;
}
