/* Two ranks over real NCCL, on one GPU if there is no second. */
#include <stddef.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/broadcast/nccl_library.h"
#include "tests/broadcast/support.h"

#if defined(CUDART_VERSION) && __has_include(<nccl.h>)
#include <nccl.h>

#define SAME_PLACE(ours, theirs)                                                                   \
    (offsetof(struct nccl_config, ours) == offsetof(ncclConfig_t, theirs))
static_assert(NCCL_SUCCESS == (int)ncclSuccess && NCCL_IN_PROGRESS == (int)ncclInProgress &&
                  NCCL_UINT8 == (int)ncclUint8 && sizeof(struct nccl_id) == sizeof(ncclUniqueId) &&
                  SAME_PLACE(magic, magic) && SAME_PLACE(version, version) &&
                  SAME_PLACE(blocking, blocking) && SAME_PLACE(cluster_size, cgaClusterSize) &&
                  SAME_PLACE(min_blocks, minCTAs) && SAME_PLACE(max_blocks, maxCTAs) &&
                  SAME_PLACE(network, netName),
              "the library's declarations differ from nccl.h");
#endif

#ifdef GPU_EMULATED
#include "tests/standin/nccl.h"

#define LARGE_BYTES ((size_t)3 << 20)
#else
#define LARGE_BYTES ((size_t)4100 << 20)
#endif

static void check_large_tensor(seedd_job *job, int rank, int gpu) {
    char *data = nullptr;
    REQUIRE_CUDA(cudaMalloc((void **)&data, LARGE_BYTES));
    REQUIRE_CUDA(cudaMemsetAsync(data, 1, LARGE_BYTES, nullptr));
    REQUIRE_CUDA(cudaMemsetAsync(data + LARGE_BYTES - 1, 2 + rank, 1, nullptr));
    seedd_named_tensor tensor = {
        "large", .tensor = {data, SEEDD_U8, {SEEDD_CUDA, gpu}, 1, .shape = {LARGE_BYTES}}};
    uint64_t sent = 0;
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.bytes_sent = &sent)));
    REQUIRE(sent == LARGE_BYTES && gpu_equals(data + LARGE_BYTES - 2, "\1\2", 2), "sent %lu", sent);
    REQUIRE_OK(seedd_job_verify(job, &tensor, 1, nullptr));
    REQUIRE_CUDA(cudaFree(data));
}

static void run_rank(seedd_job *job, int rank) {
    int gpus = gpu_count_or_skip();
    if (gpus == 1) {
        /* NCCL takes two ranks on one GPU only if they seem to be on two nodes. */
        setenv("NCCL_HOSTID", rank ? "seedd-test-1" : "seedd-test-0", 1);
        setenv("NCCL_SOCKET_IFNAME", "lo", 1);
        setenv("NCCL_IB_DISABLE", "1", 1);
    }
    int gpu = rank % gpus;
    REQUIRE_CUDA(cudaSetDevice(gpu));
    cudaStream_t stream = nullptr;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    check_assorted_tensors(job, gpu, stream);
    check_large_tensor(job, rank, gpu);
    REQUIRE_CUDA(cudaStreamDestroy(stream));
}

int main(void) {
    /* A process that has started CUDA cannot fork ranks that use it, so a child looks. */
    pid_t probe = fork();
    if (probe == 0) {
        gpu_count_or_skip();
        _exit(0);
    }
    int status = 0;
    REQUIRE(waitpid(probe, &status, 0) == probe && WIFEXITED(status), "the probe crashed");
    if (WEXITSTATUS(status) != 0)
        return WEXITSTATUS(status);
    run_group((struct group_test){.dp = 2}, run_rank);
#ifdef GPU_EMULATED
    REQUIRE(standin_nccl->ids == 1, "built %d communicators", standin_nccl->ids);
#endif
    return 0;
}
