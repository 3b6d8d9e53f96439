#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/job/exchange.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/ranks.h"

TestSuite(gather, .init = daemon_start, .fini = daemon_stop, .timeout = 60);

struct member {
    seedd_job *job;
    struct group group;
};

static struct member enter(int rank, int world_size) {
    struct member self = {.job = rank_join(rank, world_size)};
    require_ok(group_create(self.job, (const char *[]){"dp"}, 1, &self.group));
    return self;
}

static void leave(struct member *self) {
    group_release(&self->group);
    seedd_job_close(self->job);
}

static seedd_status meet(struct member *self, const char *purpose, double timeout) {
    struct exchange_result result;
    seedd_status status =
        exchange_gather(self->job, &self->group, purpose, (struct exchange_part){}, -1,
                        exchange_deadline(self->job, timeout), &result);
    require((status == SEEDD_OK) == (result.parts != nullptr));
    exchange_release(&result);
    return status;
}

static void gather_over_every_subset_of_axes(int rank, void *unused) {
    (void)unused;
    static const seedd_axis mesh[] = {{"pp", 2}, {"dp", 3}, {"tp", 2}};
    seedd_job_options options = rank_options(rank, 12);
    options.mesh = mesh;
    options.axis_count = 3;
    seedd_job *job;
    require_ok(seedd_job_join(&options, &job));
    for (unsigned subset = 0; subset < 8; subset++) {
        const char *axes[3];
        size_t count = 0;
        for (int at = 0; at < 3; at++) {
            if (subset >> at & 1)
                axes[count++] = mesh[at].name;
        }
        struct group group;
        struct exchange_result result;
        require_ok(group_create(job, axes, count, &group));
        require_ok(exchange_gather(job, &group, "count", (struct exchange_part){&rank, sizeof rank},
                                   -1, exchange_deadline(job, 0), &result));
        int position = 0;
        for (int other = 0; other < 12; other++) {
            if ((!(subset & 1) && other / 6 != rank / 6) ||
                (!(subset & 2) && other / 2 % 3 != rank / 2 % 3) ||
                (!(subset & 4) && other % 2 != rank % 2))
                continue;
            require(group.ranks[position] == other &&
                    (other == rank) == (position == group.position));
            require(result.parts[position].size == sizeof other);
            require(*(const int *)result.parts[position++].data == other);
        }
        require(position == group.size && group.one_node && result.descriptor == -1);
        exchange_release(&result);
        group_release(&group);
    }
    seedd_job_close(job);
}

Test(gather, each_group_gets_its_own_ranks_parts_in_order) {
    ranks_run_threads(12, gather_over_every_subset_of_axes, nullptr);
}

static void gather_with_descriptor(int rank, void *context) {
    size_t large = *(size_t *)context;
    /* Ranks 1 and 2 send equal parts. */
    const size_t sizes[] = {large, 1001, 1001, 0};
    struct member self = enter(rank, 4);
    unsigned char *bytes = malloc(large + 1001);
    for (size_t at = 0; at < large + 1001; at++)
        bytes[at] = at ^ at >> 11;
    int passed = rank == 2 ? memfd_create("passed", 0) : -1;
    require(passed < 0 || write(passed, "hello", 5) == 5);

    struct exchange_result result;
    require_ok(exchange_gather(self.job, &self.group, "send",
                               (struct exchange_part){bytes + (rank == 0), sizes[rank]}, passed,
                               exchange_deadline(self.job, 0), &result));
    for (int at = 0; at < 4; at++) {
        require(result.parts[at].size == sizes[at] && (uintptr_t)result.parts[at].data % 8 == 0);
        require(memcmp(result.parts[at].data, bytes + (at == 0), sizes[at]) == 0);
    }
    char word[6] = "";
    require(result.descriptor != passed && pread(result.descriptor, word, 5, 0) == 5);
    require(strcmp(word, "hello") == 0);
    exchange_release(&result);
    free(bytes);
    leave(&self);
}

Test(gather, parts_of_any_size_arrive_with_the_descriptor) {
    ranks_run_processes(4, gather_with_descriptor, &(size_t){1001});
    ranks_run_processes(4, gather_with_descriptor, &(size_t){(64 << 20) + 3});
}

static void be_late(int rank, void *failures) {
    struct member self = enter(rank, 3);
    if (rank == 1)
        ranks_await(failures, 2);
    require_fails(meet(&self, "verify", rank == 0 ? 0.5 : 0), SEEDD_ERROR_TIMEOUT,
                  "did not reach verify in time");
    require(strstr(seedd_error_message(), "rank 1 ") ||
            strstr(seedd_error_message(), "ranks 1, 2"));
    ++*(atomic_int *)failures;
    require_ok(meet(&self, "verify", 0));
    leave(&self);
}

Test(gather, a_late_rank_is_named_and_never_paired_with_the_next_call) {
    atomic_int failures = 0;
    ranks_run_threads(3, be_late, &failures);
}

static void call_differently(int rank, void *unused) {
    (void)unused;
    struct member self = enter(rank, 3);
    require_fails(meet(&self, rank == 2 ? "verify" : "broadcast", 0), SEEDD_ERROR_MISMATCH,
                  "rank 2 is in verify");
    require_ok(meet(&self, "broadcast", 0));
    leave(&self);
}

Test(gather, a_rank_in_another_call_fails_all) {
    ranks_run_threads(3, call_differently, nullptr);
}

static void die_leaving_a_child(int rank, void *finished) {
    struct member self = enter(rank, 3);
    if (rank == 1) {
        if (fork() == 0) {
            alarm(60);
            ranks_await(finished, 2);
        }
        _exit(0);
    }
    seedd_status status;
    while (rank == 2 && (status = exchange_check_peers(self.job, &self.group)) == SEEDD_OK)
        usleep(5000);
    if (rank == 2)
        require_fails(status, SEEDD_ERROR_PEER_LOST, "rank 1 (process");
    require_fails(meet(&self, "broadcast", 0), SEEDD_ERROR_PEER_LOST, "rank 1 (process");
    ++*(atomic_int *)finished;
    ranks_await(finished, 2);
    leave(&self);
}

Test(gather, a_dead_rank_is_named_though_its_child_holds_the_socket) {
    ranks_run_processes(3, die_leaving_a_child, ranks_share(sizeof(atomic_int)));
}

static void finish_first(int rank, void *unused) {
    (void)unused;
    struct member self = enter(rank, 2);
    if (rank == 0) {
        require_fails(meet(&self, "broadcast", 0), SEEDD_ERROR_PEER_LOST, "has left");
        for (int tries = 0; tries < 10; tries++, usleep(5000))
            require_ok(exchange_check_peers(self.job, &self.group));
    }
    leave(&self);
}

Test(gather, a_rank_that_has_left_fails_a_gather_but_is_not_dead) {
    ranks_run_threads(2, finish_first, nullptr);
}

static void use_inherited_handle(int unused, void *member) {
    (void)unused;
    struct member *self = member;
    require_fails(meet(self, "broadcast", 0), SEEDD_ERROR_FORKED, "fork");
    require_fails(exchange_check_peers(self->job, &self->group), SEEDD_ERROR_FORKED, "fork");
    require_fails(seedd_generator_seek(seedd_job_generator(self->job), 9), SEEDD_ERROR_FORKED,
                  "fork");
    leave(self);
}

static void fork_between_gathers(int rank, void *unused) {
    (void)unused;
    struct member self = enter(rank, 2);
    rank_finish(rank_start(0, use_inherited_handle, &self));
    uint64_t offset;
    require_ok(seedd_generator_get_offset(seedd_job_generator(self.job), &offset));
    require(offset == 0);
    require_ok(meet(&self, "broadcast", 0));
    leave(&self);
}

Test(gather, a_forked_child_leaves_the_parents_rank_alone) {
    ranks_run_processes(2, fork_between_gathers, nullptr);
}

static void gather_across_restarts(int rank, void *phase) {
    struct member self = enter(rank, 2);
    for (int round = 0; round < 2; round++) {
        ++*(atomic_int *)phase;
        ranks_await(phase, 3 * round + 3);
        require_ok(meet(&self, "broadcast", 0));
    }
    leave(&self);
}

Test(gather, it_works_again_after_the_daemon_restarts) {
    atomic_int *phase = ranks_share(sizeof *phase);
    pid_t ranks[] = {rank_start(0, gather_across_restarts, phase),
                     rank_start(1, gather_across_restarts, phase)};
    for (int round = 0; round < 2; round++) {
        ranks_await(phase, 3 * round + 2);
        daemon_end(round ? SIGTERM : SIGKILL);
        daemon_start();
        ++*phase;
    }
    rank_finish(ranks[0]);
    rank_finish(ranks[1]);
}

Test(gather, unknown_and_repeated_axes_are_refused) {
    seedd_job *job = rank_join(0, 1);
    struct group group;
    assert_fails(group_create(job, (const char *[]){"tp"}, 1, &group), SEEDD_ERROR_ARGUMENT,
                 "no axis \"tp\"");
    assert_fails(group_create(job, (const char *[]){"dp", "dp"}, 2, &group), SEEDD_ERROR_ARGUMENT,
                 "twice");
    seedd_job_close(job);
}
