/* The GPU's fingerprints equal the CPU's. */
#include "client/broadcast/fingerprint.h"

#include <seedd/broadcast.h>

#include "tests/gpu/harness.h"
#include "tests/support/views.h"

#ifdef GPU_EMULATED
#include "tests/standin/standin.h"
#endif

static void compare(seedd_tensor host, const char *buffer, char *clone, int gpu) {
    seedd_tensor device = host;
    device.data = clone + ((char *)host.data - buffer);
    device.device = (seedd_device){SEEDD_CUDA, gpu};
    uint64_t expected[2];
    uint64_t actual[2];
    REQUIRE_OK(seedd_tensor_fingerprint(&host, nullptr, expected));
    REQUIRE_OK(seedd_tensor_fingerprint(&device, nullptr, actual));
    REQUIRE(memcmp(expected, actual, sizeof actual) == 0, "%s with %d axes, the first of %ld",
            dtype_name(host.dtype), host.ndim, (long)host.shape[0]);
}

static void check_lengths_and_alignments(int gpu) {
    const int64_t sizes[] = {0, 1, 15, 16, 511, 513, 16384, 16385, 20 * 16384 + 517};
    size_t span = 21 * 16384;
    char *buffer = seeded_bytes(span, 1);
    char *clone = gpu_clone(buffer, span);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        for (int start = 0; start < 4; start += 3)
            compare((seedd_tensor){buffer + start, SEEDD_U8, .ndim = 1, .shape = {sizes[i]}},
                    buffer, clone, gpu);
    }
    REQUIRE_CUDA(cudaFree(clone));
    free(buffer);
}

static void check_strided_views(int gpu, uint64_t state) {
    for (int trial = 0; trial < 60; trial++) {
        struct test_view view = seeded_view(
            trial % 2 ? seeded_shape(3, 32, &state) : seeded_shape(8, 3, &state), &state);
        char *buffer = seeded_bytes(view.span, state);
        char *clone = gpu_clone(buffer, view.span);
        compare(view_in(&view, buffer), buffer, clone, gpu);
        REQUIRE_CUDA(cudaFree(clone));
        free(buffer);
    }
}

static void check_many_at_once(void) {
    enum {
        COUNT = 3000,
        SPAN = 80000
    };
    static struct byte_view views[COUNT];
    static struct fingerprint hashes[COUNT];
    static struct hash_order orders[COUNT];
    char *buffer = seeded_bytes(SPAN, 2);
    char *clone = gpu_clone(buffer, SPAN);
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t bytes = i % 100 ? 4 + i % 300 * 4 : SPAN / 2;
        views[i] = (struct byte_view){clone + 4 * i, bytes, bytes, .element_bytes = 4};
        orders[i] = (struct hash_order){&views[i], &hashes[i]};
    }
#ifdef GPU_EMULATED
    standin_counts.launches = standin_counts.waits = 0;
#endif
    REQUIRE_OK(fingerprint_on_gpu(orders, COUNT, nullptr));
#ifdef GPU_EMULATED
    REQUIRE(standin_counts.launches == 1 && standin_counts.waits == 1, "%d launches and %d waits",
            standin_counts.launches, standin_counts.waits);
#endif
    for (size_t i = 0; i < COUNT; i++) {
        views[i].data = buffer + 4 * i;
        struct fingerprint expected = fingerprint_host(&views[i], isa_selected());
        REQUIRE(memcmp(&expected, &hashes[i], sizeof expected) == 0, "tensor %zu differs", i);
    }
    REQUIRE_CUDA(cudaFree(clone));
    free(buffer);
}

static void check_pointer_kinds(int gpu) {
    uint64_t words[2] = {};
    seedd_tensor tensor = {.data = words, .device = {SEEDD_CUDA, gpu}};
    REQUIRE(seedd_tensor_fingerprint(&tensor, nullptr, words) == SEEDD_ERROR_ARGUMENT, "took host");
    tensor = (seedd_tensor){.data = gpu_clone(words, sizeof words)};
    REQUIRE(seedd_tensor_fingerprint(&tensor, nullptr, words) == SEEDD_ERROR_ARGUMENT,
            "took device");
    seedd_tensor odd = {(char *)tensor.data + 2, .device = {SEEDD_CUDA, gpu}};
    REQUIRE(seedd_tensor_fingerprint(&odd, nullptr, words) == SEEDD_ERROR_ARGUMENT,
            "took misaligned");
    REQUIRE_CUDA(cudaFree(tensor.data));
}

#ifndef GPU_EMULATED
/* One row repeated, so that the tensor needs no memory to speak of. */
static void check_past_four_gibibytes(void) {
    size_t span = (1 << 20) + 16;
    char *buffer = seeded_bytes(span, 3);
    char *clone = gpu_clone(buffer, span);
    compare((seedd_tensor){buffer, SEEDD_U8, .ndim = 2, .shape = {4200, (int64_t)span},
                           .strides = (int64_t[]){0, 1}},
            buffer, clone, 0);
    REQUIRE_CUDA(cudaFree(clone));
    free(buffer);
}
#endif

int main(void) {
    for (int gpu = gpu_count_or_skip() - 1; gpu >= 0; gpu--) {
        REQUIRE_CUDA(cudaSetDevice(gpu));
#ifdef GPU_EMULATED
        standin_faults.blocks = (unsigned[]){0, 1, 3, 7}[gpu];
#endif
        check_lengths_and_alignments(gpu);
        check_strided_views(gpu, gpu);
        check_many_at_once();
        check_pointer_kinds(gpu);
    }
#ifndef GPU_EMULATED
    check_past_four_gibibytes();
#endif
    return 0;
}
