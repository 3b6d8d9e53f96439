#include "buffer.h"

#include <cuda_runtime_api.h>
#include <stdio.h>

#include "check.h"

static void check_cuda(cudaError_t error) {
    if (error != cudaSuccess)
        errx(EXIT_TROUBLE, "CUDA: %s", cudaGetErrorString(error));
}

seedd_device choose_device(int rank, int ranks) {
    int gpus = 0;
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0)
        return (seedd_device){SEEDD_HOST, 0};
    if (ranks > gpus) {
        /* NCCL refuses two ranks on one GPU, unless it takes them for two nodes. */
        char host[32];
        snprintf(host, sizeof host, "demo-rank-%d", rank);
        setenv("NCCL_HOSTID", host, 1);
        setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    }
    check_cuda(cudaSetDevice(rank % gpus));
    return (seedd_device){SEEDD_CUDA, rank % gpus};
}

struct buffer buffer_create(seedd_device device, int64_t count) {
    float *host = allocate(count, sizeof *host);
    void *placed = host;
    if (device.type == SEEDD_CUDA)
        check_cuda(cudaMalloc(&placed, count * sizeof *host));
    return (struct buffer){count, host, placed};
}

void buffer_free(struct buffer *buffer) {
    if (buffer->placed != buffer->host)
        check_cuda(cudaFree(buffer->placed));
    free(buffer->host);
}

/* On the default stream, as seedd's kernels are here, so it sees their results. */
static void copy(float *to, const float *from, int64_t count) {
    if (to == from)
        return;
    check_cuda(cudaMemcpyAsync(to, from, count * sizeof *to, cudaMemcpyDefault, nullptr));
    check_cuda(cudaStreamSynchronize(nullptr));
}

void buffer_to_device(struct buffer *buffer) {
    copy(buffer->placed, buffer->host, buffer->count);
}

void buffer_to_host(struct buffer *buffer) {
    copy(buffer->host, buffer->placed, buffer->count);
}

void buffer_fill(struct buffer *buffer, float value) {
    for (int64_t i = 0; i < buffer->count; i++)
        buffer->host[i] = value;
    buffer_to_device(buffer);
}
