/* The frozen vectors, drawn on each GPU in turn. */
#include "client/device/draw.h"
#include "kernels/dtype.h"
#include "proto/error.h"
#include "tests/gpu/harness.h"
#include "tests/vectors/cases.h"

static size_t bytes_of(const struct tensor_extent *extent) {
    return extent->end - extent->begin;
}

static seedd_tensor upload(const seedd_tensor *tensor, size_t bytes, int gpu) {
    seedd_tensor copy = *tensor;
    copy.data = gpu_clone(tensor->data, bytes);
    copy.device = (seedd_device){SEEDD_CUDA, gpu};
    return copy;
}

static seedd_status draw_on_gpu(const struct draw_request *host, const void *context) {
    int gpu = *(const int *)context;
    seedd_tensor out = upload(host->out, bytes_of(&host->out_extent), gpu);
    seedd_tensor in = {};
    if (host->in)
        in = upload(host->in, bytes_of(&host->in_extent), gpu);
    struct draw_request request;
    struct draw_plan plan;
    TRY(request_create(&request, host->distribution, host->in ? &in : nullptr, &out,
                       &host->options));
    TRY(case_plan(&request, &plan));
    TRY(device_check_memory(&request));
    TRY(device_check_draw(&request));
    TRY(device_draw(&plan, &request));
    gpu_read(host->out->data, out.data, bytes_of(&host->out_extent));
    REQUIRE_CUDA(cudaFree(in.data));
    REQUIRE_CUDA(cudaFree(out.data));
    return SEEDD_OK;
}

int main(void) {
    int gpus = gpu_count_or_skip();
    for (size_t i = 0; i < draw_case_count; i++) {
        const struct draw_case *c = &draw_cases[i];
        int gpu = (int)i % gpus;
        uint64_t hash = 0;
        REQUIRE_CUDA(cudaSetDevice(gpu));
        REQUIRE_OK(vector_hash(c, draw_on_gpu, &gpu, &hash));
        REQUIRE(hash == c->frozen_hash, "case %zu, %s in %s, differs on GPU %d", i,
                kind_name(c->distribution.kind), dtype_name(c->dtype), gpu);
    }
    return 0;
}
