/* Seeds and torch-cpu draws reach a GPU's tensor with the values that the host's gets. */
#include <seedd.h>

#include "tests/gpu/harness.h"

enum {
    ROWS = 37,
    COLUMNS = 61,
    PITCH = 40
};

static int64_t host[COLUMNS * PITCH];

static void draw_all(seedd_generator *generator, char *data, seedd_device device) {
    seedd_tensor transposed = {.data = data,
                               .device = device,
                               .ndim = 2,
                               .shape = {ROWS, COLUMNS},
                               .strides = (int64_t[]){1, PITCH}};
    seedd_tensor gaps = {.data = data + sizeof host / 2,
                         .dtype = SEEDD_I64,
                         .device = device,
                         .ndim = 1,
                         .shape = {500},
                         .strides = (int64_t[]){2}};
    seedd_tensor seed = {.data = data + sizeof host - 8, .dtype = SEEDD_I32, .device = device};
    seedd_seed_options options = {.size = sizeof options, .seed = -77};
    REQUIRE_OK(seedd_generator_uniform(generator, &transposed, -1, 2, nullptr));
    REQUIRE_OK(seedd_generator_randperm(generator, &gaps, nullptr));
    REQUIRE_OK(seedd_seed_make(&seed, &options));
}

/* The host cannot read a device's input, and a capture would replay one upload for ever. */
static void check_refusals(seedd_generator *generator, void *data) {
    seedd_tensor tensor = {.data = data, .device = {SEEDD_CUDA, 0}, .ndim = 1, .shape = {8}};
    REQUIRE(seedd_generator_dropout(generator, &tensor, &tensor, 0.5, nullptr) ==
                SEEDD_ERROR_UNSUPPORTED,
            "dropout of a device tensor was not refused");
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    REQUIRE_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    seedd_draw_options options = {.size = sizeof options, .cuda_stream = stream};
    REQUIRE(seedd_generator_uniform(generator, &tensor, 0, 1, &options) == SEEDD_ERROR_UNSUPPORTED,
            "a captured draw was not refused");
    REQUIRE_CUDA(cudaStreamEndCapture(stream, &graph));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    REQUIRE_CUDA(cudaStreamDestroy(stream));
}

int main(void) {
    gpu_count_or_skip();
    seedd_generator *for_host = nullptr;
    seedd_generator *for_device = nullptr;
    REQUIRE_OK(seedd_generator_create_torch(42, &for_host));
    REQUIRE_OK(seedd_generator_create_torch(42, &for_device));
    char *device = gpu_clone(host, sizeof host);
    for (int round = 0; round < 2; round++) {
        draw_all(for_host, (char *)host, (seedd_device){SEEDD_HOST, 0});
        draw_all(for_device, device, (seedd_device){SEEDD_CUDA, 0});
        REQUIRE(gpu_equals(device, host, sizeof host), "the values differ in round %d", round);
        check_refusals(for_device, device);
        REQUIRE_OK(seedd_generator_set_device(for_device, &(seedd_device){SEEDD_CUDA, 0}));
    }
    seedd_tensor on_host = {.data = host, .ndim = 1, .shape = {8}};
    REQUIRE(seedd_generator_uniform(for_device, &on_host, 0, 1, nullptr) == SEEDD_ERROR_ARGUMENT,
            "a generator pinned to a GPU drew into host memory");
    REQUIRE_CUDA(cudaFree(device));
    seedd_generator_close(for_device);
    seedd_generator_close(for_host);
    return 0;
}
