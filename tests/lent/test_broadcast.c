/* Broadcast and verify across three nodes. Device tensors use the stand-ins for CUDA and NCCL. */
#include <criterion/criterion.h>

#include "client/job/lent.h"
#include "tests/lent/nodes.h"
#include "tests/standin/nccl.h"

TestSuite(lent_broadcast, .init = nodes_start, .fini = nodes_stop, .timeout = 120);

static const seedd_tensor SMALL = {.ndim = 2, .shape = {3, 4}};
static const seedd_tensor LARGE = {.ndim = 2, .shape = {2500, 1001}};

static void assorted(struct member *member) {
    seedd_job *job = member_join(member);
    REQUIRE_CUDA(cudaSetDevice(member->rank));
    check_assorted_tensors(job, member->rank, nullptr);
    seedd_job_close(job);
}

Test(lent_broadcast, host_tensors_and_the_nccl_id_cross_nodes) {
    nodes_run("012", assorted);
    cr_assert_eq(standin_nccl->ids, 1);
}

static void shards(struct member *member) {
    seedd_job *job = member_join(member);
    check_shards(job, ON_HOST);
    seedd_job_close(job);
}

Test(lent_broadcast, only_holders_of_the_same_piece_exchange_it) {
    nodes_run("0012", shards);
}

/* Rank 1's tensor is strided, and the others' are sent and received in place. */
static seedd_status send_one(seedd_job *job, seedd_tensor shape, int source,
                             const seedd_broadcast_options *options) {
    int rank = seedd_job_rank(job);
    struct sample sample;
    seedd_named_tensor tensor = sample_create(&sample, "w", shape, rank == 1, rank, ON_HOST);
    seedd_status status = seedd_job_broadcast(job, &tensor, 1, options);
    require(status != SEEDD_OK || sample_holds(&sample, source));
    sample_free(&sample);
    return status;
}

static void large(struct member *member) {
    seedd_job *job = member_join(member);
    require_ok(send_one(job, LARGE, 0, nullptr));
    require(member->largest_operation == LENT_LOAD_BYTES);
    seedd_job_close(job);
}

Test(lent_broadcast, a_large_tensor_goes_in_bounded_loads) {
    nodes_run("012", large);
}

static void stages(struct member *member) {
    member->options.mesh = (seedd_axis[]){{"dp", 3}, {"pp", 2}};
    member->options.axis_count = 2;
    seedd_job *job = member_join(member);
    int stage = member->rank % 2;
    atomic_int *finished = member->shared;
    ranks_await(finished, 3 * stage);
    for (int round = 0; round <= stage; round++)
        require_ok(send_one(job, SMALL, stage, nullptr));
    ++*finished;
    int operations = member->operations;
    require_ok(send_one(job, SMALL, member->rank - stage,
                        OPTIONS(.over = (const char *[]){"pp"}, .over_count = 1)));
    require(member->operations == operations);
    seedd_job_close(job);
}

Test(lent_broadcast, stages_call_apart_and_groups_within_a_node_use_the_daemon) {
    nodes_run("001122", stages);
}

static void differ(struct member *member) {
    seedd_job *job = member_join(member);
    bool odd = member->rank == 2;
    require_fails(
        send_one(job, odd ? (seedd_tensor){.ndim = 2, .shape = {4, 3}} : SMALL, 0, nullptr),
        SEEDD_ERROR_MISMATCH, "\"w\" has shape [4, 3] on rank 2 but [3, 4] on rank 0");
    require_fails(send_one(job, SMALL, 0, OPTIONS(.timeout = odd ? -1 : 0)), SEEDD_ERROR_ARGUMENT,
                  "rank 2: the timeout is -1");
    require_fails(odd ? seedd_job_verify(job, nullptr, 0, nullptr)
                      : send_one(job, SMALL, 0, nullptr),
                  SEEDD_ERROR_MISMATCH, "rank 2 is in verify, but rank 0 is in broadcast");
    struct sample sample;
    seedd_named_tensor tensor = sample_create(&sample, "w", SMALL, 0, odd, ON_HOST);
    require_fails(seedd_job_verify(job, &tensor, 1, nullptr), SEEDD_ERROR_MISMATCH,
                  "tensor \"w\" on rank 2 differs from that on rank 0");
    sample_free(&sample);
    require_ok(send_one(job, SMALL, 0, nullptr));
    seedd_job_close(job);
}

Test(lent_broadcast, every_rank_names_the_culprit_and_the_job_goes_on) {
    nodes_run("012", differ);
}

static void lose_the_source(struct member *member) {
    seedd_job *job = member_join(member);
    bool source = member->rank == 0;
    member->broadcasts_before_failure = source ? 1 : -1;
    seedd_status status = source ? SEEDD_ERROR_SYSTEM : SEEDD_ERROR_PEER_LOST;
    const char *cause = source ? "during broadcast: the cable\\x0ais cut" : "no word from rank 0";
    require_fails(send_one(job, LARGE, 0, nullptr), status, cause);
    require(strstr(seedd_error_message(), "may be partly overwritten"));
    member_hang_up(member);
    int operations = member->operations;
    require_fails(seedd_job_verify(job, nullptr, 0, nullptr), status, "must join again");
    require(member->operations == operations);
    require_ok(seedd_generator_seek(seedd_job_generator(job), 1));
    seedd_job_close(job);
}

Test(lent_broadcast, a_failed_callback_is_reported_and_not_called_again) {
    nodes_run("012", lose_the_source);
}

/* Ranks 0 and 1 hold the tensor, and rank 2 waits for them in a gather. */
static void fail_in_a_team(struct member *member) {
    seedd_job *job = member_join(member);
    struct sample sample;
    seedd_tensor shape = {.ndim = 1, .shape = {member->rank < 2 ? 5 : 0}};
    seedd_named_tensor tensor = sample_create(&sample, "w", shape, 0, member->rank, ON_HOST);
    tensor.global_shape = (int64_t[]){5};
    tensor.origin = (int64_t[]){0};
    member->broadcasts_before_failure = 0;
    require_fails(seedd_job_broadcast(job, &tensor, 1, nullptr), SEEDD_ERROR_SYSTEM,
                  "the lent broadcast of ranks 0, 1 failed on rank ");
    sample_free(&sample);
    seedd_job_close(job);
}

Test(lent_broadcast, ranks_outside_a_failed_transfer_hear_of_it) {
    nodes_run("012", fail_in_a_team);
}
