#include "client/device/self_check.h"

#include <stdatomic.h>
#include <string.h>

#include "client/device/device.h"
#include "client/device/launch.h"
#include "client/device/runtime.h"
#include "client/draw/plan.h"
#include "kernels/cpu/walk.h"
#include "kernels/cuda/draw.h"
#include "kernels/dtype.h"
#include "proto/error.h"
#include "proto/limits.h"

enum {
    ELEMENTS = 256,
    TENSOR_BYTES = ELEMENTS * 16
};

struct scratch {
    alignas(16) char in[TENSOR_BYTES];
    char out[TENSOR_BYTES];
};

struct checker {
    int32_t index;
    bool every_kernel;
    cudaStream_t stream;
    struct scratch *device;
    bool checked[TRANSFORM_COUNT][DTYPE_COUNT];
    int kernels;
};

/* Between them, in all dtypes, they reach every kernel. */
static const struct {
    struct distribution distribution;
    unsigned first_use_dtypes;
} draws[] = {
    {{.kind = KIND_BITS}, 0},
    {{.kind = KIND_UNIFORM, .low = -1, .high = 2.3}, 1U << SEEDD_F16},
    {{.kind = KIND_NORMAL, .mean = 0.1, .std = 1.3}, 1U << SEEDD_F32},
    {{.kind = KIND_TRUNC_NORMAL, .std = 1, .low = -2, .high = 2}, 0},
    {{.kind = KIND_TRUNC_NORMAL, .std = 1, .low = 9, .high = 12}, 0},
    {{.kind = KIND_EXPONENTIAL, .rate = 0.7}, 0},
    {{.kind = KIND_BERNOULLI, .p = 0.3}, 0},
    {{.kind = KIND_DROPOUT, .p = 0.3}, 1U << SEEDD_BF16},
    {{.kind = KIND_ROUND}, 0},
    {{.kind = KIND_RANDINT, .integer_low = -7, .integer_high = 10000000}, 0},
    {{.kind = KIND_RANDINT, .integer_high = 1000000000}, 0},
    {{.kind = KIND_RANDINT, .integer_low = INT32_MIN, .integer_high = INT64_C(1) << 31}, 0},
    {{.kind = KIND_PERMUTATION, .n = 1000}, 0},
};

static struct gpu_state {
    atomic_bool passed, refused;
    /* Kept, because freeing it would wait for the whole GPU. */
    struct scratch *_Atomic spare;
} gpus[LIMIT_GPUS];

static seedd_status compare(struct checker *checker, struct distribution distribution,
                            seedd_dtype dtype, const seedd_rows *rows) {
    struct scratch expected = {};
    char found[TENSOR_BYTES];
    for (int i = 0; i < TENSOR_BYTES; i++)
        expected.in[i] = (char)(i * 167 + i / 7);
    seedd_tensor out = {expected.out, dtype, .ndim = 2,
                        .shape = {4, ELEMENTS / 4 - (rows ? 3 : 0)}};
    seedd_tensor in = out;
    in.data = expected.in;
    in.dtype = distribution.kind == KIND_ROUND ? SEEDD_F32 : dtype;
    bool reads = distribution.kind == KIND_ROUND || distribution.kind == KIND_DROPOUT;
    seedd_draw_options options = {.size = sizeof options, .rows = rows};
    struct draw_request request;
    struct draw_plan plan;
    TRY(request_create(&request, distribution, reads ? &in : nullptr, &out, &options));
    TRY(plan_create(&request, &plan));
    plan.key = (struct stream_key){0x243f6a8885a308d3, 0x13198a2e03707344};
    plan.offset = 0xa4093822299f31d0;

    struct draw_plan on_gpu = plan;
    on_gpu.out = checker->device->out;
    on_gpu.in = reads ? checker->device->in : nullptr;
    struct launch_options launch = {nullptr, checker->stream, DRAW_LAUNCH_ELEMENTS};
    seedd_status status = device_copy(checker->device, &expected, sizeof expected, launch.stream);
    if (status == SEEDD_OK)
        status = launch_draw(&on_gpu, &launch);
    if (status == SEEDD_OK)
        status = device_copy(found, on_gpu.out, sizeof found, launch.stream);
    /* Also after a failure: the copies use this stack frame. */
    TRY(device_stream_wait(launch.stream));
    TRY(status);

    walk_part(&plan, ISA_SCALAR, 0, 1);
    if (memcmp(found, expected.out, sizeof found) == 0)
        return SEEDD_OK;
    gpus[checker->index].refused = true;
    return FAIL(SEEDD_ERROR_DEVICE, "GPU %d is refused: its %s values in %s differ from the CPU's",
                checker->index, kind_name(distribution.kind), dtype_name(dtype));
}

static seedd_status compare_kernels(struct checker *checker) {
    const seedd_rows rows = {.count = 4, .ids = (const uint64_t[]){3, UINT64_MAX, 0, 1U << 31}};
    for (size_t i = 0; i < sizeof draws / sizeof *draws; i++) {
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
            struct recipe recipe;
            if (!(checker->every_kernel || draws[i].first_use_dtypes >> dtype & 1) ||
                recipe_prepare(&draws[i].distribution, dtype, &recipe) ||
                checker->checked[recipe.transform][recipe.dtype])
                continue;
            /* The dense kernel, then the general one. */
            TRY(compare(checker, draws[i].distribution, dtype, nullptr));
            TRY(compare(checker, draws[i].distribution, dtype, &rows));
            checker->checked[recipe.transform][recipe.dtype] = true;
            checker->kernels += 2;
        }
    }
    return SEEDD_OK;
}

static seedd_status check_on_own_stream(struct checker *checker) {
    checker->device = atomic_exchange(&gpus[checker->index].spare, nullptr);
    if (!checker->device)
        TRY(device_allocate(sizeof *checker->device, (void **)&checker->device));
    seedd_status status = runtime_status(
        cudaStreamCreateWithFlags(&checker->stream, cudaStreamNonBlocking), "create a CUDA stream");
    if (status == SEEDD_OK) {
        status = compare_kernels(checker);
        cudaStreamDestroy(checker->stream);
    }
    gpus[checker->index].spare = checker->device;
    return status;
}

static seedd_status check(struct checker *checker) {
    if (checker->index >= LIMIT_GPUS)
        return FAIL(SEEDD_ERROR_LIMIT, "GPU %d is past the limit of %d in a process",
                    checker->index, LIMIT_GPUS);
    if (gpus[checker->index].refused)
        return FAIL(SEEDD_ERROR_DEVICE,
                    "GPU %d is refused: its values differed from the CPU's; run `seedctl doctor`",
                    checker->index);
    /* In any other mode, allocating or waiting would spoil a capture on any stream. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    TRY(runtime_status(cudaThreadExchangeStreamCaptureMode(&mode), "use a GPU"));
    seedd_status status = check_on_own_stream(checker);
    cudaThreadExchangeStreamCaptureMode(&mode);
    gpus[checker->index].passed = status == SEEDD_OK;
    return status;
}

seedd_status self_check_once(int32_t index) {
    if (index < LIMIT_GPUS && gpus[index].passed && !gpus[index].refused)
        return SEEDD_OK;
    return check(&(struct checker){.index = index});
}

seedd_status self_check_all(int32_t index, int *kernels) {
    struct checker checker = {.index = index, .every_kernel = true};
    seedd_status status = check(&checker);
    *kernels = checker.kernels;
    return status;
}
