/* Broadcast of device tensors, on the stand-ins for CUDA and NCCL. */
#include <criterion/criterion.h>
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "client/broadcast/nccl_library.h"
#include "tests/broadcast/support.h"
#include "tests/standin/nccl.h"
#include "tests/standin/standin.h"

TestSuite(nccl, .timeout = 120);

static const seedd_tensor SMALL = {.ndim = 1, .shape = {100}};

static void assorted(seedd_job *job, int rank) {
    REQUIRE_CUDA(cudaSetDevice(rank));
    cudaStream_t stream = nullptr;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check_assorted_tensors(job, rank, stream);
    REQUIRE_CUDA(cudaStreamDestroy(stream));
}

Test(nccl, processes_mix_host_and_device_tensors) {
    run_group((struct group_test){.dp = 3}, assorted);
    cr_assert_eq(standin_nccl->live_communicators, 0);
}

Test(nccl, threads_can_be_ranks) {
    run_group((struct group_test){.dp = 2, .threads = true}, assorted);
    cr_assert_eq(standin_counts.live_allocations, 0);
}

static void shards(seedd_job *job, int rank) {
    REQUIRE_CUDA(cudaSetDevice(rank));
    check_shards(job, rank);
}

Test(nccl, only_holders_of_the_same_piece_exchange_it) {
    run_group((struct group_test){.dp = 4}, shards);
    cr_assert_eq(standin_nccl->broadcasts, 1);
    cr_assert_eq(standin_nccl->sends, 4);
}

/* Broadcasts one small tensor that differs, and checks the outcome. */
static seedd_status send_small(seedd_job *job, int gpu, const seedd_broadcast_options *options) {
    int rank = seedd_job_rank(job);
    struct sample sample;
    REQUIRE_CUDA(cudaSetDevice(gpu));
    seedd_named_tensor tensor = sample_create(&sample, "w", SMALL, 0, rank, gpu);
    int current = (gpu + 1) % STANDIN_DEVICES;
    REQUIRE_CUDA(cudaSetDevice(current));
    seedd_status status = seedd_job_broadcast(job, &tensor, 1, options);
    int found = -1;
    REQUIRE_CUDA(cudaGetDevice(&found));
    REQUIRE(found == current, "the current GPU changed to %d", found);
    REQUIRE_CUDA(cudaSetDevice(gpu));
    if (status == SEEDD_OK)
        REQUIRE(sample_holds(&sample, 0), "rank %d is wrong", rank);
    return status;
}

static void reuse(seedd_job *job, int rank) {
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(send_small(job, rank, nullptr));
    REQUIRE(standin_nccl->ids == 1, "built %d communicators", standin_nccl->ids);
    REQUIRE_OK(seedd_job_verify(job, nullptr, 0, nullptr));
    /* Only one rank moves to another GPU, and then back to the one whose peer is gone. */
    REQUIRE_OK(send_small(job, 2 * rank, nullptr));
    REQUIRE_OK(send_small(job, rank, nullptr));
}

Test(nccl, a_communicator_is_kept_while_all_ranks_have_it) {
    run_group((struct group_test){.dp = 2}, reuse);
    cr_assert_eq(standin_nccl->ids, 3);
    cr_assert_eq(standin_nccl->live_communicators, 0);
}

static void per_thread_stream(seedd_job *job, int rank) {
    REQUIRE_OK(send_small(job, rank, OPTIONS(.cuda_stream = cudaStreamPerThread)));
}

Test(nccl, the_per_thread_stream_never_reaches_nccl) {
    run_group((struct group_test){.dp = 2}, per_thread_stream);
}

static void thousands(seedd_job *job, int rank) {
    enum {
        COUNT = 2000
    };
    static char names[COUNT][12];
    static seedd_named_tensor tensors[COUNT];
    struct sample all;
    sample_create(&all, "all", (seedd_tensor){.ndim = 2, .shape = {COUNT, 3}}, 0, rank, 0);
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "%d", i);
        tensors[i] = (seedd_named_tensor){
            names[i],
            .tensor = {(float *)all.buffer + 3L * i, SEEDD_F32, {SEEDD_CUDA, 0}, 1, .shape = {3}}};
    }
    REQUIRE_OK(seedd_job_broadcast(job, tensors, COUNT, nullptr));
    REQUIRE(standin_counts.launches == 1, "%d launches", standin_counts.launches);
    REQUIRE(sample_holds(&all, 0), "rank %d is wrong", rank);
}

Test(nccl, thousands_of_small_tensors_are_one_launch_and_one_message) {
    run_group((struct group_test){.dp = 2}, thousands);
    cr_assert_eq(standin_nccl->broadcasts, 1);
}

/* Row-major on the source and with gaps between rows on the receiver. The load ends inside a row.
 */
static void larger_than_staging(seedd_job *job, int rank) {
    int64_t row = 1000003;
    int64_t strides[] = {35 * (row + rank), row + rank, 1};
    size_t bytes = 2 * strides[0];
    char *image = malloc(bytes);
    for (int i = 0; i < 70; i++)
        memset(image + i * strides[1], rank ? 0xFF : i, strides[1]);
    char *data = gpu_clone(image, bytes);
    seedd_named_tensor tensor = {
        "big", .tensor = {data, SEEDD_U8, {SEEDD_CUDA, 0}, 3, {2, 35, row}, strides}};
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = true)));
    for (int i = 0; i < 70; i++)
        memset(image + i * strides[1], i, row);
    REQUIRE(gpu_equals(data, image, bytes), "rank %d is wrong", rank);
    REQUIRE(standin_counts.allocations == 1 + rank, "row-major memory was staged");
    free(image);
}

Test(nccl, a_strided_tensor_may_be_larger_than_the_staging_buffer) {
    run_group((struct group_test){.dp = 2}, larger_than_staging);
    cr_assert_eq(standin_nccl->broadcasts, 2);
}

static void placement(seedd_job *job, int rank) {
    struct sample samples[2];
    seedd_named_tensor tensors[2] = {sample_create(&samples[0], "w", SMALL, 0, 7, rank - 1)};
    REQUIRE_OK(seedd_job_verify(job, tensors, 1, nullptr));
    require_fails(seedd_job_broadcast(job, tensors, 1, nullptr), SEEDD_ERROR_MISMATCH,
                  "\"w\" is on a GPU on rank 1 but in host memory on rank 0");
    REQUIRE_CUDA(cudaSetDevice(1));
    tensors[1] = sample_create(&samples[1], "x", SMALL, 0, 7, 1);
    require_fails(seedd_job_broadcast(job, tensors, 2, nullptr), SEEDD_ERROR_ARGUMENT,
                  "rank 1: tensor \"x\" is on GPU 1 and others on GPU 0");
    tensors[0].tensor.device.type = SEEDD_HOST;
    require_fails(seedd_job_broadcast(job, tensors, 1, nullptr), SEEDD_ERROR_ARGUMENT,
                  "rank 1: tensor \"w\" is marked as host memory");
    tensors[0] = tensors[1];
    tensors[0].tensor.data = (char *)tensors[0].tensor.data + rank;
    require_fails(seedd_job_verify(job, tensors, 1, nullptr), SEEDD_ERROR_ARGUMENT,
                  "rank 1: on a GPU, tensor \"x\" must be aligned to 4 bytes");
    REQUIRE_OK(seedd_job_broadcast(job, tensors + 1, 1, nullptr));
    REQUIRE(standin_nccl->ids == 0, "equal tensors needed NCCL");
    sample_free(&samples[0]);
}

Test(nccl, where_tensors_lie_is_checked) {
    run_group((struct group_test){.dp = 2}, placement);
}

static struct nccl nccl;
static struct nccl_id lent_ids[2];

static void make_lent_ids(void) {
    REQUIRE_OK(nccl_load(&nccl));
    nccl.GetUniqueId(&lent_ids[0]);
    nccl.GetUniqueId(&lent_ids[1]);
}

static void *build(const seedd_job *job, int id, int member) {
    void *comm = nullptr;
    struct nccl_config config = nccl_nonblocking_config();
    nccl.CommInitRankConfig(&comm, seedd_job_world_size(job), lent_ids[id], member, &config);
    return comm;
}

static void lent(seedd_job *job, int rank) {
    REQUIRE_CUDA(cudaSetDevice(rank));
    void *comm = build(job, 0, rank);
    void *reversed = build(job, 1, 1 - rank);
    require_fails(send_small(job, rank, OPTIONS(.nccl_comm = reversed)), SEEDD_ERROR_ARGUMENT,
                  "nccl_comm is member");
    REQUIRE_OK(send_small(job, rank, OPTIONS(.nccl_comm = comm)));
    REQUIRE_OK(seedd_job_verify(job, nullptr, 0, nullptr));
    standin_nccl->fault = NCCL_TRANSFER_FAILS;
    require_fails(send_small(job, rank, OPTIONS(.nccl_comm = comm)), SEEDD_ERROR_DEVICE,
                  "rank 0: NCCL failed");
    nccl.CommAbort(comm);
}

Test(nccl, the_callers_communicator_is_checked_used_and_never_aborted) {
    make_lent_ids();
    run_group((struct group_test){.dp = 2}, lent);
    cr_assert_eq(standin_nccl->ids, 2);
    cr_assert_eq(standin_nccl->live_communicators, 2);
}

/* Rank 0 holds none of the first tensor. */
static void lent_shards(seedd_job *job, int rank) {
    REQUIRE_CUDA(cudaSetDevice(rank));
    struct sample samples[2];
    seedd_tensor uneven = {.ndim = 1, .shape = {rank > 0 ? 5 : 0}};
    seedd_named_tensor tensors[] = {sample_create(&samples[0], "uneven", uneven, 0, rank, rank),
                                    sample_create(&samples[1], "whole", SMALL, rank, rank, rank)};
    tensors[0].global_shape = (int64_t[]){5};
    tensors[0].origin = (int64_t[]){0};
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, OPTIONS(.nccl_comm = build(job, 0, rank))));
    REQUIRE(sample_holds(&samples[0], 1) && sample_holds(&samples[1], 0), "rank %d is wrong", rank);
}

Test(nccl, the_callers_communicator_serves_pieces_that_some_ranks_lack) {
    make_lent_ids();
    run_group((struct group_test){.dp = 3}, lent_shards);
}

static struct trouble {
    enum nccl_fault fault;
    seedd_status status;
    const char *words;
    double timeout;
} trouble;

static void troubled(seedd_job *job, int rank) {
    require_fails(send_small(job, rank, OPTIONS(.timeout = trouble.timeout)), trouble.status,
                  trouble.words);
    REQUIRE_CUDA(cudaDeviceSynchronize());
    REQUIRE(standin_counts.live_allocations == 1, "the staging buffer is left");
    if (trouble.status == SEEDD_ERROR_PEER_LOST)
        return;
    REQUIRE_OK(seedd_job_verify(job, nullptr, 0, nullptr));
    standin_nccl->fault = NCCL_WORKS;
    REQUIRE(standin_nccl->live_communicators == 0, "a rank did not abort");
    REQUIRE_OK(seedd_job_verify(job, nullptr, 0, nullptr));
    REQUIRE_OK(send_small(job, rank, nullptr));
}

static void run_trouble(struct trouble plan) {
    trouble = plan;
    standin_nccl->fault = plan.fault;
    standin_nccl->faulty_rank = 1;
    unsigned killed = plan.status == SEEDD_ERROR_PEER_LOST ? 1 << 1 : 0;
    run_group((struct group_test){.dp = 3, .killed = killed}, troubled);
}

Test(nccl, a_failed_start_reaches_every_rank_and_the_next_call_starts_anew) {
    run_trouble((struct trouble){NCCL_INIT_FAILS, SEEDD_ERROR_DEVICE, "rank 1: NCCL failed", 0});
}

Test(nccl, a_refused_call_reaches_every_rank) {
    run_trouble((struct trouble){NCCL_CALL_FAILS, SEEDD_ERROR_DEVICE,
                                 "rank 1: NCCL failed to broadcast: a staged fault", 0});
}

Test(nccl, an_error_in_a_transfer_reaches_every_rank) {
    run_trouble(
        (struct trouble){NCCL_TRANSFER_FAILS, SEEDD_ERROR_DEVICE, "rank 1: NCCL failed", 0});
}

Test(nccl, a_start_that_hangs_ends_at_the_deadline) {
    run_trouble((struct trouble){NCCL_INIT_HANGS, SEEDD_ERROR_TIMEOUT, "rank 1", 1});
}

Test(nccl, a_transfer_that_hangs_ends_at_the_deadline) {
    run_trouble((struct trouble){NCCL_TRANSFER_HANGS, SEEDD_ERROR_TIMEOUT, "\"w\"", 1});
}

static void hang_before_unpacking(seedd_job *job, int rank, void *comm) {
    struct sample sample;
    seedd_named_tensor tensor = sample_create(&sample, "w", SMALL, 0, rank, 0);
    int copies = standin_counts.copies;
    require_fails(seedd_job_broadcast(job, &tensor, 1,
                                      OPTIONS(.force = true, .timeout = 1, .nccl_comm = comm)),
                  SEEDD_ERROR_TIMEOUT, "\"w\"");
    REQUIRE(rank == 0 || standin_counts.copies == copies, "a copy was queued behind the transfer");
    if (comm)
        nccl.CommAbort(comm);
    REQUIRE(sample_holds(&sample, rank), "rank %d unpacked what never arrived", rank);
}

static void hung_on_ours(seedd_job *job, int rank) {
    hang_before_unpacking(job, rank, nullptr);
}

static void hung_on_the_callers(seedd_job *job, int rank) {
    hang_before_unpacking(job, rank, build(job, 0, rank));
}

Test(nccl, nothing_is_queued_behind_a_transfer_that_hangs) {
    standin_nccl->fault = NCCL_TRANSFER_HANGS;
    run_group((struct group_test){.dp = 2}, hung_on_ours);
}

Test(nccl, nothing_is_queued_behind_a_hang_on_the_callers_communicator) {
    make_lent_ids();
    standin_nccl->fault = NCCL_TRANSFER_HANGS;
    run_group((struct group_test){.dp = 2}, hung_on_the_callers);
}

Test(nccl, a_rank_that_dies_in_a_transfer_is_named) {
    run_trouble((struct trouble){NCCL_PROCESS_DIES, SEEDD_ERROR_PEER_LOST, "rank 1", 0});
}

Test(nccl, a_dead_rank_is_named_even_if_nccl_notices_first) {
    run_trouble((struct trouble){NCCL_PROCESS_DIES_LOUDLY, SEEDD_ERROR_PEER_LOST, "rank 1", 0});
}

static void out_of_memory(seedd_job *job, int rank) {
    struct sample sample;
    seedd_named_tensor tensor = sample_create(&sample, "w", SMALL, 0, rank, 0);
    standin_faults.out_of_memory = rank == 1;
    for (int force = 0; force < 2; force++)
        require_fails(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = force)),
                      SEEDD_ERROR_MEMORY, "rank 1: cannot allocate GPU memory");
    REQUIRE(sample_holds(&sample, rank), "rank %d changed", rank);
}

Test(nccl, a_full_gpu_fails_every_rank_before_anything_changes) {
    run_group((struct group_test){.dp = 2}, out_of_memory);
}

static bool never_ends(void *argument) {
    (void)argument;
    return false;
}

static void stuck_stream(seedd_job *job, int rank) {
    struct sample sample;
    seedd_named_tensor tensor = sample_create(&sample, "w", SMALL, 0, rank, 0);
    if (rank == 1)
        REQUIRE_CUDA(standin_enqueue(nullptr, never_ends, nullptr));
    for (int force = 0; force < 2; force++)
        require_fails(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = force, .timeout = 0.3)),
                      SEEDD_ERROR_TIMEOUT, "rank 1");
}

Test(nccl, a_stream_that_never_drains_ends_at_the_deadline) {
    run_group((struct group_test){.dp = 2}, stuck_stream);
}

static bool impatient;

static bool gives_up_in_the_transfer(void *context) {
    (void)context;
    return impatient && standin_nccl->broadcasts > 0;
}

static void interrupted(seedd_job *job, int rank) {
    impatient = rank == 0;
    seedd_status status = send_small(job, rank, nullptr);
    require_fails(status, impatient ? SEEDD_ERROR_INTERRUPTED : status, "\"w\"");
    REQUIRE(impatient || strstr(seedd_error_message(), "rank 0"), "%s", seedd_error_message());
}

Test(nccl, an_interrupt_ends_a_hung_transfer_on_every_rank) {
    standin_nccl->fault = NCCL_TRANSFER_HANGS;
    run_group((struct group_test){.dp = 2, .interrupted = gives_up_in_the_transfer}, interrupted);
    cr_assert_eq(standin_nccl->live_communicators, 0);
}

static bool nccl_is_hidden;

/* The linker sends the library's calls through this. */
typeof(dlopen) hiding_dlopen __asm__("__wrap_dlopen");
typeof(dlopen) real_dlopen __asm__("__real_dlopen");

void *hiding_dlopen(const char *name, int flags) {
    return real_dlopen(nccl_is_hidden && strstr(name, "nccl") ? "libabsent.so" : name, flags);
}

static void without_nccl(seedd_job *job, int rank) {
    nccl_is_hidden = rank == 1;
    require_fails(send_small(job, rank, nullptr), SEEDD_ERROR_UNSUPPORTED,
                  "rank 1: sending device tensors needs NCCL");
}

Test(nccl, a_rank_without_nccl_says_so_to_all) {
    run_group((struct group_test){.dp = 2}, without_nccl);
}
