/* Draws inside CUDA graphs. The capture is the process's first use of seedd on the GPU, so the
 * self-check runs during it. */
#include <string.h>

#include <seedd/draw.h>

#include "tests/gpu/harness.h"

enum {
    SAMPLES = 6,
    WIDTH = 50,
    STEPS = 3
};

struct batch {
    float noise[SAMPLES * WIDTH], dropped[SAMPLES * WIDTH], listed[SAMPLES * WIDTH];
};

static seedd_tensor matrix(void *data, seedd_device_type type) {
    return (seedd_tensor){.data = data, .device = {type, 0}, .ndim = 2, .shape = {SAMPLES, WIDTH}};
}

/* Three draws. With a device address each one names its distance from that address. */
static void draw_step(seedd_generator *generator, struct batch *batch, seedd_device_type type,
                      const uint64_t *ids, seedd_draw_options options) {
    seedd_tensor noise = matrix(batch->noise, type);
    seedd_tensor dropped = matrix(batch->dropped, type);
    seedd_tensor listed = matrix(batch->listed, type);
    uint64_t distance = 1;
    REQUIRE_OK(seedd_generator_normal(generator, &noise, 0, 1, &options));

    options.offset = options.device_address ? &distance : nullptr;
    options.rows = &(seedd_rows){SAMPLES, ids, .ids_on_device = type == SEEDD_CUDA};
    REQUIRE_OK(seedd_generator_dropout(generator, &noise, &dropped, 0.5, &options));

    distance = 2;
    uint64_t host_ids[SAMPLES] = {9, 4, 7, 7, 1, UINT64_MAX};
    options.rows = &(seedd_rows){SAMPLES, .ids = host_ids};
    REQUIRE_OK(seedd_generator_uniform(generator, &listed, 0, 1, &options));
    explicit_bzero(host_ids, sizeof host_ids);
}

static void require_frozen_draws_to_fail(seedd_generator *generator, struct batch *batch,
                                         cudaStream_t stream) {
    seedd_tensor noise = matrix(batch->noise, SEEDD_CUDA);
    seedd_draw_options options = {sizeof options, .cuda_stream = stream};
    uint64_t offset = 5;
    for (int i = 0; i < 2; i++, options.offset = &offset) {
        REQUIRE(seedd_generator_normal(generator, &noise, 0, 1, &options) == SEEDD_ERROR_ARGUMENT &&
                    strstr(seedd_error_message(), "replay"),
                "a captured draw with a fixed address was not refused");
    }
}

int main(void) {
    gpu_count_or_skip();
    static struct batch expected;
    uint64_t ids[SAMPLES] = {};
    seedd_address address = {};
    struct batch *batch = gpu_clone(&expected, sizeof expected);
    uint64_t *device_ids = gpu_clone(ids, sizeof ids);
    seedd_address *device_address = gpu_clone(&address, sizeof address);
    seedd_generator *generator = nullptr;
    REQUIRE_OK(seedd_generator_create(1, nullptr, &generator));

    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    seedd_draw_options options = {sizeof options, .cuda_stream = stream,
                                  .device_address = device_address};
    draw_step(generator, batch, SEEDD_CUDA, device_ids, options);
    require_frozen_draws_to_fail(generator, batch, stream);
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
    REQUIRE_CUDA(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    REQUIRE_OK(seedd_generator_get_address(generator, &address));
    REQUIRE(address.offset == 0, "the capture advanced the generator");
    REQUIRE(gpu_equals(batch, &expected, sizeof expected), "a kernel ran during the capture");

    for (uint64_t step = 0; step < STEPS; step++) {
        for (int sample = 0; sample < SAMPLES; sample++)
            ids[sample] = step * 1000 - sample;
        REQUIRE_OK(seedd_generator_set_seed(generator, step / 2));
        REQUIRE_OK(seedd_generator_seek(generator, step << 20));
        REQUIRE_OK(seedd_generator_get_address(generator, &address));
        gpu_write(device_ids, ids, sizeof ids);
        gpu_write(device_address, &address, sizeof address);
        REQUIRE_CUDA(cudaGraphLaunch(executable, stream));
        draw_step(generator, &expected, SEEDD_HOST, ids,
                  (seedd_draw_options){.size = sizeof options});
        REQUIRE(gpu_equals(batch, &expected, sizeof expected), "replay %d differs from eager",
                (int)step);
    }

    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    REQUIRE_CUDA(cudaStreamDestroy(stream));
    seedd_generator_close(generator);
    return 0;
}
