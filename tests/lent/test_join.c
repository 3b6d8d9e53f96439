/* Joins and gathers across three nodes. */
#include <criterion/criterion.h>
#include <inttypes.h>
#include <signal.h>

#include "client/job/exchange.h"
#include "tests/lent/nodes.h"
#include "tests/support/program.h"

TestSuite(lent_join, .init = nodes_start, .fini = nodes_stop, .timeout = 120);

static void record_seed(struct member *member) {
    seedd_job *job = member_join(member);
    require(seedd_job_rank(job) == member->rank);
    ((uint64_t *)member->shared)[member->rank] = seedd_job_seed(job);
    seedd_job_close(job);
}

Test(lent_join, every_node_records_the_one_drawn_seed) {
    const uint64_t *seeds = nodes_run("010210", record_seed);
    for (int rank = 1; rank < 6; rank++)
        cr_assert_eq(seeds[rank], seeds[0]);
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, seeds[0]);
    for (int node = 0; node < NODES; node++) {
        setenv("SEEDD_SOCKET", nodes[node].socket, 1);
        json_t *shown = seedctl_json("show", "test");
        cr_assert_str_eq(json_at(shown, "seed"), digits);
        cr_assert_eq(json_array_size(json_object_get(shown, "ranks")), (size_t)(3 - node));
    }
    cr_assert_neq(*(uint64_t *)nodes_run("012", record_seed), seeds[0]);
}

static void one_gives_a_seed(struct member *member) {
    member->options.seed = member->rank == 2 ? &(uint64_t){77} : nullptr;
    record_seed(member);
}

Test(lent_join, a_seed_given_on_one_node_is_the_seed_of_all) {
    cr_assert_arr_eq(nodes_run("0012", one_gives_a_seed), ((uint64_t[]){77, 77, 77, 77}), 32);
    cr_assert_arr_eq(nodes_run("111", one_gives_a_seed), ((uint64_t[]){77, 77, 77}), 24);
}

static void expect_refusal(struct member *member, seedd_job_options odd, seedd_status status,
                           const char *words) {
    seedd_job *job = nullptr;
    require_fails(seedd_job_join(member->rank == 2 ? &odd : &member->options, &job), status, words);
}

static void disagree(struct member *member) {
    member->options.seed = &(uint64_t){1};
    seedd_job_options odd = member->options;
    odd.seed = &(uint64_t){2};
    expect_refusal(member, odd, SEEDD_ERROR_MISMATCH,
                   "disagree on the seed: rank 2 has 2, but ranks 0, 1, 3 have 1");
    odd = member->options;
    odd.name = "other";
    expect_refusal(member, odd, SEEDD_ERROR_MISMATCH, "disagree on the name: rank 2 has \"other\"");
    odd = member->options;
    odd.mesh = (seedd_axis[]){{"dp", 2}, {"tp", 2}};
    odd.axis_count = 2;
    expect_refusal(member, odd, SEEDD_ERROR_MISMATCH, "the mesh: rank 2 has dp=2 x tp=2, but");
    odd.axis_count = 1;
    expect_refusal(member, odd, SEEDD_ERROR_ARGUMENT, "rank 2: the mesh dp=2 has 2 ranks");
    odd = member->options;
    odd.world_size = 5;
    expect_refusal(member, odd, SEEDD_ERROR_MISMATCH, "rank 2: the options say rank 0 of 5");
    odd = member->options;
    odd.refusal = "no data";
    expect_refusal(member, odd, SEEDD_ERROR_ARGUMENT, "rank 2: no data");
    seedd_job_close(member_join(member));
}

Test(lent_join, every_rank_names_the_culprit_and_can_try_again) {
    nodes_run("0012", disagree);
}

static void miss_a_daemon(struct member *member) {
    expect_refusal(member, member->options, SEEDD_ERROR_DAEMON, "rank 2: ");
}

static void meet_a_full_daemon(struct member *member) {
    seedd_job *other = nullptr;
    seedd_job_options alone = rank_options(0, 1);
    alone.socket = member->options.socket;
    if (member->rank == 2)
        require_ok(seedd_job_join(&alone, &other));
    expect_refusal(member, member->options, SEEDD_ERROR_LIMIT, "rank 2: ");
    seedd_job_close(other);
}

Test(lent_join, one_nodes_daemon_fails_all_ranks) {
    test_daemon = nodes[1];
    daemon_end(SIGKILL);
    nodes_run("0012", miss_a_daemon);
    daemon_start_with("user_jobs = 1\n");
    nodes[1] = test_daemon;
    nodes_run("0012", meet_a_full_daemon);
}

static void stay_away(struct member *member) {
    seedd_job *job = nullptr;
    member->options.timeout = 0.3;
    if (member->rank != 0)
        require_fails(seedd_job_join(&member->options, &job), SEEDD_ERROR_TIMEOUT,
                      "during join: no word from rank 0");
}

Test(lent_join, a_missing_rank_ends_the_wait_at_the_deadline) {
    nodes_run("012", stay_away);
}

static void lend_badly(struct member *member) {
    seedd_job *job = nullptr;
    member->options.replace = true;
    require_fails(seedd_job_join(&member->options, &job), SEEDD_ERROR_UNSUPPORTED, "replaced");
    member->options.replace = false;
    member->collectives.rank = 1;
    require_fails(seedd_job_join(&member->options, &job), SEEDD_ERROR_ARGUMENT, "rank 1 of 1");
    member->collectives.rank = 0;
    seedd_job_close(member_join(member));
    member->collectives.broadcast = nullptr;
    require_fails(seedd_job_join(&member->options, &job), SEEDD_ERROR_ARGUMENT, "need both");
}

Test(lent_join, unusable_collectives_are_refused) {
    nodes_run("0", lend_badly);
}

enum {
    LARGE = (5 << 20) + 3
};

/* Parts of one size are equal. */
static char byte_of(size_t size, size_t at) {
    return (char)(size + at * 131 + (at >> 12));
}

static void check_gather(seedd_job *job, const struct group *group, const size_t *sizes) {
    static char mine[LARGE];
    size_t size = sizes[group->position];
    for (size_t at = 0; at < size; at++)
        mine[at] = byte_of(size, at);
    struct exchange_result result;
    require_ok(exchange_gather(job, group, "test", (struct exchange_part){mine, size}, -1,
                               exchange_deadline(job, 0), &result));
    for (int32_t position = 0; position < group->size; position++) {
        struct exchange_part part = result.parts[position];
        require(part.size == sizes[position] && (uintptr_t)part.data % 16 == 0);
        for (size_t at = 0; at < part.size; at++)
            require(((const char *)part.data)[at] == byte_of(part.size, at));
    }
    exchange_release(&result);
}

static void gather_parts(struct member *member) {
    static const size_t cases[][MOST_RANKS] = {
        {},
        {0, 1, 31, 32, 32, 7},
        {33, 0, 33, 33, 1000, 5},
        {900000, 900001, 900002, 3, 900003, 900003},
        {0, 0, LARGE, 40, 40, 0},
    };
    seedd_job *job = member_join(member);
    struct group group;
    require_ok(group_create(job, (const char *[]){"dp"}, 1, &group));
    for (size_t at = 0; at < sizeof cases / sizeof *cases; at++)
        check_gather(job, &group, cases[at]);
    member->bytes_received = 0;
    check_gather(job, &group, (size_t[]){800000, 800000, 800000, 800000, 800000, 800000});
    require(member->bytes_received < 801000);
    group_release(&group);
    seedd_job_close(job);
}

Test(lent_join, parts_of_any_sizes_arrive_and_equal_ones_travel_once) {
    nodes_run("001122", gather_parts);
}
