/* What a draw on a GPU may and may not do, seen through the stand-in runtime. */
#include <pthread.h>

#include <seedd/draw.h>

#include "client/device/device.h"
#include "client/device/launch.h"
#include "client/device/self_check.h"
#include "client/draw/plan.h"
#include "kernels/cpu/walk.h"
#include "kernels/cuda/draw.h"
#include "kernels/cuda/kernel.h"
#include "tests/gpu/harness.h"
#include "tests/standin/standin.h"
#include "tests/support/expect.h"

enum {
    COUNT = 4096
};

static seedd_generator *generator;
static float host[COUNT];

static void create_generator(void) {
    assert_ok(seedd_generator_create(7, nullptr, &generator));
}

static void close_generator(void) {
    seedd_generator_close(generator);
}

TestSuite(device, .init = create_generator, .fini = close_generator, .timeout = 120);

/* Leaves that GPU current. */
static seedd_tensor vector_on(int gpu) {
    cudaSetDevice(gpu);
    return (seedd_tensor){gpu_clone(host, sizeof host), .device = {SEEDD_CUDA, gpu}, .ndim = 1,
                          .shape = {COUNT}};
}

static seedd_status draw(const seedd_tensor *out, seedd_draw_options options) {
    options.size = sizeof options;
    return seedd_generator_normal(generator, out, 0, 1, &options);
}

static void assert_refused(seedd_tensor out, seedd_draw_options options, seedd_status status,
                           const char *words) {
    assert_fails(draw(&out, options), status, words);
    uint64_t offset = 1;
    assert_ok(seedd_generator_get_offset(generator, &offset));
    cr_assert_eq(offset, 0, "a refused draw took an offset");
}

static const seedd_draw_options plain;

Test(device, after_the_first_use_a_draw_is_one_launch_and_nothing_else) {
    seedd_tensor out = vector_on(0);
    assert_ok(draw(&out, plain));
    struct standin_counts before = standin_counts;
    assert_ok(draw(&out, plain));
    out.shape[0] = 3;
    assert_ok(draw(&out, (seedd_draw_options){.rows = &(seedd_rows){3, .ids = (uint64_t[3]){5}}}));
    cr_assert_eq(standin_counts.launches, before.launches + 2);
    cr_assert_eq(standin_counts.waits, before.waits);
    cr_assert_eq(standin_counts.copies, before.copies);
    cr_assert_eq(standin_counts.allocations, before.allocations);
}

Test(device, a_draw_runs_on_the_callers_stream_alone) {
    seedd_tensor out = vector_on(0);
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    assert_ok(draw(&out, (seedd_draw_options){.cuda_stream = stream}));
    assert_ok(device_copy(host, out.data, sizeof *host, nullptr));
    assert_ok(device_stream_wait(nullptr));
    cr_assert_eq(host[0], 0);
    assert_ok(device_copy(host, out.data, sizeof *host, stream));
    assert_ok(device_stream_wait(stream));
    cr_assert_neq(host[0], 0);
}

Test(device, the_current_gpu_stays_as_it_was) {
    seedd_tensor out = vector_on(2);
    cudaSetDevice(1);
    assert_ok(draw(&out, plain));
    standin_faults.failing_launches = true;
    assert_fails(draw(&out, plain), SEEDD_ERROR_DEVICE, "cannot launch");
    int current = 0;
    cudaGetDevice(&current);
    cr_assert_eq(current, 1);
}

Test(device, a_context_that_the_caller_made_stays_current) {
    seedd_tensor out = vector_on(2);
    struct standin_context own = {1};
    void *found = nullptr;
    cuCtxSetCurrent(&own);
    assert_ok(draw(&out, plain));
    cuCtxGetCurrent(&found);
    cr_assert_eq(found, &own);
    cr_assert_not(standin_counts.has_context[1]);
}

static void *draw_in_thread(void *out) {
    return draw(out, plain) == SEEDD_OK ? out : nullptr;
}

Test(device, a_new_thread_creates_no_context_on_gpu_0) {
    seedd_tensor out = vector_on(3);
    pthread_t thread;
    void *drawn = nullptr;
    cr_assert_eq(pthread_create(&thread, nullptr, draw_in_thread, &out), 0);
    pthread_join(thread, &drawn);
    cr_assert_not_null(drawn);
    cr_assert_not(standin_counts.has_context[0]);
}

Test(device, a_host_draw_creates_no_context) {
    assert_ok(draw(&(seedd_tensor){host, .ndim = 1, .shape = {COUNT}}, plain));
    cr_assert_not(standin_counts.has_context[0]);
}

Test(device, memory_in_the_wrong_place_is_refused) {
    const seedd_tensor good = vector_on(1);
    seedd_tensor out = good;
    out.data = host;
    assert_refused(out, plain, SEEDD_ERROR_ARGUMENT, "is host memory");
    out.data = (char *)good.data + 2;
    out.shape[0] = 1;
    assert_refused(out, plain, SEEDD_ERROR_ARGUMENT, "aligned to 4");
    out.data = good.data;
    out.device.index = 2;
    assert_refused(out, plain, SEEDD_ERROR_ARGUMENT, "but is on GPU 1");
    out.device = (seedd_device){SEEDD_HOST, 0};
    assert_refused(out, plain, SEEDD_ERROR_ARGUMENT, "marked as host memory");

    out.device = good.device;
    seedd_rows rows = {1, .ids = good.data};
    assert_refused(out, (seedd_draw_options){.rows = &rows}, SEEDD_ERROR_ARGUMENT, "row ids");
    rows = (seedd_rows){1, (uint64_t[1]){0}, .ids_on_device = true};
    assert_refused(out, (seedd_draw_options){.rows = &rows}, SEEDD_ERROR_ARGUMENT, "row ids");
    rows = (seedd_rows){1, .lengths = good.data};
    assert_refused(out, (seedd_draw_options){.rows = &rows}, SEEDD_ERROR_ARGUMENT, "lengths");
    assert_refused(out, (seedd_draw_options){.device_address = &(seedd_address){.offset = 1}},
                   SEEDD_ERROR_ARGUMENT, "device_address");

    seedd_tensor in = good;
    in.data = host;
    assert_fails(seedd_generator_dropout(generator, &in, &good, 0.5, nullptr), SEEDD_ERROR_ARGUMENT,
                 "in is marked as on GPU 1");
}

Test(device, a_missing_driver_is_named) {
    standin_faults.no_driver = true;
    seedd_tensor out = {host, .device = {SEEDD_CUDA, 0}};
    assert_refused(out, plain, SEEDD_ERROR_DEVICE, "no NVIDIA driver");
}

Test(device, a_gpu_that_differs_from_the_cpu_stays_refused) {
    seedd_tensor out = vector_on(1);
    standin_faults.wrong_results = true;
    assert_refused(out, plain, SEEDD_ERROR_DEVICE, "differ from the CPU's");
    standin_faults.wrong_results = false;
    assert_refused(out, plain, SEEDD_ERROR_DEVICE, "GPU 1 is refused");
    out = vector_on(2);
    assert_ok(draw(&out, plain));
}

Test(device, a_self_check_that_could_not_run_is_tried_again) {
    seedd_tensor out = vector_on(0);
    standin_faults.out_of_memory = true;
    assert_refused(out, plain, SEEDD_ERROR_MEMORY, "allocate");
    standin_faults = (struct standin_faults){.failing_launches = true};
    assert_refused(out, plain, SEEDD_ERROR_DEVICE, "launch");
    standin_faults.failing_launches = false;
    assert_ok(draw(&out, plain));
    cr_assert_eq(standin_counts.live_allocations, 2);
}

Test(device, the_full_check_reaches_every_kernel) {
    int kernels = 0;
    assert_ok(self_check_all(0, &kernels));
    cr_assert_eq(kernels, DRAW_KERNEL_COUNT);
}

/* A real launch is cut only past 2^30 elements. */
Test(device, cutting_a_draw_into_launches_changes_no_value) {
    seedd_tensor out = vector_on(0);
    void *on_gpu = out.data;
    const seedd_rows batches[] = {{.count = 5, .first = 9},
                                  {.count = 3, .lengths = (int64_t[]){1, 0, 4}},
                                  {.count = 5, .ids = (uint64_t[]){4, 8, 1, 1, 0}}};
    for (int i = 0; i < 8; i++) {
        out = (seedd_tensor){host, .ndim = 3, .shape = {5, 3, i % 2 ? 256 : 199}};
        seedd_draw_options options = {sizeof options, .rows = i < 6 ? &batches[i / 2] : nullptr};
        struct distribution normal = {.kind = KIND_NORMAL, .std = 1};
        struct draw_request request;
        struct draw_plan plan = {.kind = KIND_NORMAL, .offset = i};
        assert_ok(request_create(&request, normal, nullptr, &out, &options));
        assert_ok(plan_create(&request, &plan));
        walk_part(&plan, ISA_SCALAR, 0, 1);
        plan.out = on_gpu;
        int launches = standin_counts.launches;
        assert_ok(launch_draw(&plan, &(struct launch_options){.most_elements = i % 3 ? 64 : 2}));
        cr_assert_geq(standin_counts.launches - launches, plan.elements / 64);
        cr_assert(gpu_equals(on_gpu, host, sizeof host), "case %d", i);
    }
}

Test(device, division_by_multiplying_is_exact) {
    for (int bits = 0; bits < 63; bits++) {
        for (uint64_t value = UINT64_C(1) << bits, step = 0; step < 5; step++) {
            uint64_t divisor = value + step * ((value - 1) / 4) + (step == 0 && bits > 0);
            struct gpu_divisor wide = gpu_divisor_of(divisor);
            struct gpu_divisor_32 narrow = gpu_divisor_32_of(bits < 31 ? divisor : 1);
            for (int top = 31; top <= 63; top += 32) {
                uint64_t most = (UINT64_C(1) << top) - 1;
                uint64_t multiple = most / divisor * divisor;
                uint64_t dividends[] = {0, most, multiple, multiple - (multiple > 0)};
                for (uint64_t *n = dividends; n < dividends + 4; n++) {
                    cr_assert_eq(gpu_divide(*n, &wide), *n / divisor);
                    cr_assert(top > 31 || gpu_divide_32(*n, &narrow) == *n / narrow.value);
                }
            }
        }
    }
}
