/* Whatever is wrong with one rank's call, every rank hears of it and nothing changes. */
#include <criterion/criterion.h>
#include <math.h>

#include "proto/limits.h"
#include "tests/broadcast/support.h"

TestSuite(manifest, .timeout = 120);

/* A call that is right until a case spoils it. */
struct attempt {
    seedd_job *job;
    bool culprit;
    float data[3][12];
    seedd_named_tensor tensors[3];
    size_t count;
    seedd_broadcast_options options;
};

static void reset(struct attempt *attempt) {
    for (int i = 0; i < 3; i++) {
        attempt->data[i][0] = (float)seedd_job_rank(attempt->job);
        attempt->tensors[i] =
            (seedd_named_tensor){(const char *[]){"a", "b", "c"}[i],
                                 .tensor = {.data = attempt->data[i], .ndim = 2, .shape = {3, 4}}};
    }
    attempt->count = 3;
    attempt->options = *OPTIONS();
}

static void refused(struct attempt *attempt, seedd_status status, const char *words) {
    require_fails(
        seedd_job_broadcast(attempt->job, attempt->tensors, attempt->count, &attempt->options),
        status, words);
    for (int i = 0; i < 3; i++)
        REQUIRE(attempt->data[i][0] == (float)seedd_job_rank(attempt->job), "changed: %s", words);
    reset(attempt);
}

#define CASE(spoil, status, words)                                                                 \
    (attempt.culprit ? (void)(spoil) : (void)0, refused(&attempt, SEEDD_ERROR_##status, words))

static void mismatches(seedd_job *job, int rank) {
    struct attempt attempt = {.job = job, .culprit = rank == 2};
    reset(&attempt);
    seedd_named_tensor *b = &attempt.tensors[1];
    CASE(b->tensor.shape[1] = 3, MISMATCH,
         "tensor \"b\" has shape [3, 3] on rank 2 but [3, 4] on rank 0");
    CASE((b->tensor.ndim = 1, b->tensor.shape[0] = 12), MISMATCH, "\"b\" has shape [12] on rank 2");
    CASE(b->tensor.dtype = SEEDD_I32, MISMATCH, "tensor \"b\" is i32 on rank 2 but f32 on rank 0");
    CASE(attempt.count = 2, MISMATCH, "tensor \"c\" is on rank 0 but missing on rank 2");
    CASE(attempt.count = 0, MISMATCH, "tensor \"a\" is on rank 0 but missing on rank 2");
    CASE(b->name = "z", MISMATCH, "tensor \"b\" is on rank 0 but missing on rank 2");
    CASE(b->name = "a\n\x1b[2J", MISMATCH, "\"a\\x0a\\x1b[2J\" is on rank 2 but missing on rank 0");
    CASE(b->tensor.data = attempt.data[0], MISMATCH,
         "tensor \"b\" is tied to \"a\" on rank 2 but not on rank 0");
    CASE(b->tensor.data = attempt.data[0] + 1, MISMATCH,
         "\"a\" shares memory with other tensors in one way on rank 2");
    CASE(attempt.options.force = true, MISMATCH, "force is set on rank 2 but not on rank 0");
    CASE(attempt.options.nccl_comm = job, MISMATCH, "nccl_comm is set on rank 2");

    const int64_t global[] = {3, 8};
    const int64_t larger[] = {3, 9};
    int64_t origin[] = {0, 0};
    b->global_shape = global, b->origin = origin;
    CASE(b->global_shape = larger, MISMATCH, "\"b\" has shape [3, 9] on rank 2 but [3, 8]");
    b->global_shape = global, b->origin = origin;
    CASE(origin[1] = 3, MISMATCH,
         "shards of tensor \"b\" overlap but are not the same: rank 0 holds [3, 4] at [0, 0], and "
         "rank 2 holds [3, 4] at [0, 3]");

    REQUIRE_OK(seedd_job_broadcast(job, attempt.tensors, 3, nullptr));
    REQUIRE(attempt.data[1][0] == 0, "the group is of no use after a refusal");
}

Test(manifest, a_difference_names_rank_and_tensor_on_every_rank) {
    run_group((struct group_test){.dp = 3}, mismatches);
}

static void bad_arguments(seedd_job *job, int rank) {
    struct attempt attempt = {.job = job, .culprit = rank == 1};
    reset(&attempt);
    seedd_named_tensor *b = &attempt.tensors[1];
    const int64_t numbers[] = {0, 1};
    const char *axis = "pp";
    CASE(b->tensor.data = nullptr, ARGUMENT,
         "rank 1: tensor \"b\" has elements, but its data is NULL");
    CASE(b->tensor.shape[0] = -1, ARGUMENT, "rank 1: axis 0 of tensor \"b\"");
    CASE(b->tensor.strides = numbers, ARGUMENT, "rank 1: elements of tensor \"b\" overlap");
    CASE(b->origin = numbers, ARGUMENT, "rank 1: the shard of tensor \"b\"");
    CASE(b->name = "c", ARGUMENT, "rank 1: two tensors are named \"c\"");
    CASE(b->name = nullptr, ARGUMENT, "rank 1: ");
    CASE(b->tensor.device.type = SEEDD_CUDA, ARGUMENT, "rank 1: tensor \"b\" is marked as on GPU");
    CASE(attempt.count = LIMIT_NAMED_TENSORS + 1, LIMIT, "rank 1: 4194305 tensors");
    CASE(attempt.options.size = 0, ARGUMENT, "rank 1: options.size");
    CASE(attempt.options.timeout = NAN, ARGUMENT, "rank 1: the timeout is nan");
    CASE(attempt.options.over_count = 1, ARGUMENT, "rank 1: over is NULL");
    CASE((attempt.options.over = &axis, attempt.options.over_count = 1), ARGUMENT, "\"pp\"");
    require_fails(seedd_job_verify(job, rank == 1 ? nullptr : attempt.tensors, 3, nullptr),
                  SEEDD_ERROR_ARGUMENT, "rank 1: tensors is NULL");
    require_fails(seedd_job_broadcast(nullptr, nullptr, 0, nullptr), SEEDD_ERROR_ARGUMENT,
                  "job is NULL");
}

Test(manifest, one_ranks_bad_argument_fails_every_rank) {
    run_group((struct group_test){.dp = 3}, bad_arguments);
}

static void different_calls(seedd_job *job, int rank) {
    require_fails((rank ? seedd_job_verify : seedd_job_broadcast)(job, nullptr, 0, nullptr),
                  SEEDD_ERROR_MISMATCH, "verify");
}

Test(manifest, verify_on_one_rank_does_not_answer_broadcast_on_another) {
    run_group((struct group_test){.dp = 2}, different_calls);
}

static void alone(seedd_job *job, int rank) {
    (void)rank;
    struct attempt attempt = {.job = job, .culprit = true};
    reset(&attempt);
    CASE(attempt.tensors[0].name = "b", ARGUMENT, "two tensors are named \"b\"");
    uint64_t sent = 1;
    REQUIRE_OK(seedd_job_broadcast(job, attempt.tensors, 3, OPTIONS(.bytes_sent = &sent)));
    REQUIRE(sent == 0, "sent %lu", sent);
}

Test(manifest, a_group_of_one_checks_its_arguments_too) {
    run_group((struct group_test){.dp = 1}, alone);
}

/* Boxes in a 4 x 4 tensor, as origin and shape. They meet only where they should not. */
static void grids(seedd_job *job, int rank) {
    static const int64_t pinwheel[4][4] = {{0, 0, 1, 3}, {0, 3, 3, 1}, {3, 1, 1, 3}, {1, 0, 3, 1}};
    static const int64_t crossing[4][4] = {{0, 0, 4, 1}, {0, 1, 1, 3}, {1, 1, 1, 3}, {3, 0, 1, 2}};
    float data[4] = {(float)rank};
    for (int bad = 0; bad < 2; bad++) {
        const int64_t *box = bad ? crossing[rank] : pinwheel[rank];
        seedd_named_tensor tensor = {
            "w", {.data = data, .ndim = 2, .shape = {box[2], box[3]}}, (int64_t[]){4, 4}, box};
        if (bad)
            require_fails(seedd_job_broadcast(job, &tensor, 1, nullptr), SEEDD_ERROR_MISMATCH,
                          "rank 3 holds [1, 2] at [3, 0]");
        else
            REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, nullptr));
        REQUIRE(data[0] == (float)rank, "a neighbour overwrote the shard");
    }
}

Test(manifest, shards_may_touch_but_not_overlap) {
    run_group((struct group_test){.dp = 4}, grids);
}

static void tied_shards(seedd_job *job, int rank) {
    float data[2] = {(float)rank};
    seedd_tensor shard = {
        .data = rank < 2 ? data : nullptr, .ndim = 1, .shape = {rank < 2 ? 2 : 0}};
    const int64_t global[] = {2};
    const int64_t origin[] = {0};
    seedd_named_tensor tensors[] = {{"a", shard, global, origin}, {"b", shard, global, origin}};
    uint64_t sent = 0;
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, OPTIONS(.bytes_sent = &sent)));
    REQUIRE(sent == sizeof data && data[0] == (rank < 2 ? 0 : 2), "sent %lu", sent);
}

Test(manifest, an_empty_shard_says_nothing_about_ties) {
    run_group((struct group_test){.dp = 3}, tied_shards);
}
