/* Every kind and dtype in seeded random layouts, on every GPU, against the CPU bit for bit. Whole
 * buffers are compared, so a write beside the tensor shows too. */
#include <stdlib.h>
#include <string.h>

#include "kernels/cuda/draw.h"
#include "kernels/dtype.h"
#include "tests/gpu/draws.h"
#include "tests/gpu/harness.h"

#ifdef GPU_EMULATED
#include "tests/standin/standin.h"
#endif

enum layout {
    DENSE,
    SHARD,
    COUNTED_ROWS,
    HOST_ROWS,
    DEVICE_ROWS,
    RAGGED,
    LAYOUT_COUNT
};

enum {
    TRIALS = 8 * LAYOUT_COUNT,
    MOST_SAMPLES = 1000
};

struct buffer {
    seedd_tensor tensor; /* in `host` */
    int64_t strides[SEEDD_MAX_DIMS];
    char *host, *device;
    size_t bytes;
};

struct trial {
    const struct test_draw *draw;
    enum layout layout;
    bool plain; /* row-major and aligned */
    seedd_tensor shape;
    int64_t global_shape[SEEDD_MAX_DIMS], origin[SEEDD_MAX_DIMS], lengths[MOST_SAMPLES];
    uint64_t ids[MOST_SAMPLES], offset;
    seedd_rows rows;
    seedd_draw_options options;
};

static uint64_t next_random(void) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return state ^ state >> 32;
}

static int64_t below(int64_t bound) {
    return (int64_t)(next_random() % (uint64_t)bound);
}

/* One trial of each kernel is long enough for threads to loop, and for a 16-bit word to tie. */
static void choose_shape(struct trial *trial, int number) {
    seedd_tensor *shape = &trial->shape;
    bool has_rows = trial->layout >= COUNTED_ROWS;
    shape->ndim = below(8) ? 1 + (int)below(3) : (int)below(SEEDD_MAX_DIMS) + has_rows;
    if (trial->draw->is_permutation)
        shape->ndim = 1 + has_rows;
    for (int axis = 0; axis < shape->ndim; axis++)
        shape->shape[axis] = 1 + below(shape->ndim > 3 ? 3 : 7);
    if (shape->ndim > 0 && shape->ndim <= 3)
        shape->shape[shape->ndim - 1] = below(2) ? 16 * (1 + below(4)) : 1 + below(70);
    if (has_rows && shape->ndim <= 2 && below(4) == 0) {
        shape->shape[0] = MOST_SAMPLES - below(600);
        shape->shape[1] = 1 + below(9);
    }
    int64_t many = trial->draw->has_ties ? 1 << 19 : 1 << 14;
    if (number == DENSE)
        *shape = (seedd_tensor){.dtype = shape->dtype, .ndim = 1, .shape = {many}};
    if (number == HOST_ROWS)
        *shape = (seedd_tensor){.dtype = shape->dtype, .ndim = 2, .shape = {2, many / 2 + 1}};
}

/* One axis lies across 2^31, 2^32 or 2^34 where the addresses have room for that. */
static void choose_shard(struct trial *trial) {
    const seedd_tensor *shape = &trial->shape;
    int unit = below(2) ? 16 : 1;
    for (int axis = 0; axis < shape->ndim; axis++) {
        trial->origin[axis] = below(3) * unit;
        if (axis == 0 && trial->layout == SHARD && !trial->draw->is_permutation && shape->ndim < 4)
            trial->origin[axis] = (INT64_C(1) << (31 + below(4))) - unit;
        if (axis == 0 && trial->layout == RAGGED)
            trial->origin[axis] = below(300);
        trial->global_shape[axis] = trial->origin[axis] + shape->shape[axis] + below(3) * unit;
    }
    trial->options.global_shape = trial->global_shape;
    trial->options.origin = trial->origin;
}

static void choose_rows(struct trial *trial) {
    seedd_rows *rows = &trial->rows;
    *rows = (seedd_rows){.count = trial->shape.shape[0], .first = next_random() >> 1};
    if (trial->layout == RAGGED) {
        rows->count = 1 + below(below(2) ? 5 : MOST_SAMPLES);
        rows->lengths = trial->lengths;
        int64_t total = trial->options.origin ? trial->global_shape[0] : trial->shape.shape[0];
        while (total-- > 0)
            trial->lengths[below(rows->count)]++;
    }
    for (int64_t sample = 0; sample < rows->count; sample++)
        trial->ids[sample] = next_random();
    if (trial->layout != COUNTED_ROWS && (trial->layout != RAGGED || below(3)))
        rows->ids = trial->ids;
    trial->options.rows = rows;
}

/* Random bytes, which as inputs include NaNs, infinities and subnormals. */
static void buffer_create(struct buffer *buffer, const struct trial *trial, seedd_dtype dtype) {
    seedd_tensor *tensor = &buffer->tensor;
    *tensor = trial->shape;
    tensor->dtype = dtype;
    tensor->strides = buffer->strides;
    int64_t span = 1;
    int64_t start = trial->plain ? 0 : below(4);
    int turn = trial->plain || below(2) ? 0 : (int)below(SEEDD_MAX_DIMS);
    for (int i = tensor->ndim - 1; i >= 0; i--) {
        int axis = (i + turn) % tensor->ndim;
        span += !trial->plain && below(4) == 0;
        bool backwards = !trial->plain && below(6) == 0;
        buffer->strides[axis] = backwards ? -span : span;
        start += backwards ? span * (tensor->shape[axis] - 1) : 0;
        span *= tensor->shape[axis];
    }
    buffer->bytes = (span + (trial->plain ? 0 : 4)) * dtype_bytes(dtype);
    buffer->host = malloc(buffer->bytes);
    REQUIRE(buffer->host, "out of memory");
    for (size_t i = 0; i < buffer->bytes; i++)
        buffer->host[i] = (char)next_random();
    buffer->device = gpu_clone(buffer->host, buffer->bytes);
    tensor->data = buffer->host + start * dtype_bytes(dtype);
}

static void buffer_free(struct buffer *buffer) {
    REQUIRE_CUDA(cudaFree(buffer->device));
    free(buffer->host);
}

static seedd_tensor on_gpu(const struct buffer *buffer, int gpu) {
    seedd_tensor tensor = buffer->tensor;
    tensor.data = buffer->device + ((char *)tensor.data - buffer->host);
    tensor.device = (seedd_device){SEEDD_CUDA, gpu};
    return tensor;
}

static bool gpu_agrees(seedd_generator *generator, struct trial *trial, int gpu) {
    const struct test_draw *draw = trial->draw;
    seedd_dtype dtype = trial->shape.dtype;
    struct buffer out;
    struct buffer other = {};
    buffer_create(&out, trial, dtype);
    if (draw->reads == READS_F32 || (draw->reads == READS_SAME_DTYPE && below(2)))
        buffer_create(&other, trial, draw->reads == READS_F32 ? SEEDD_F32 : dtype);
    const struct buffer *in = other.host ? &other : &out;
    REQUIRE_OK(draw->call(generator, &in->tensor, &out.tensor, draw->parameters, &trial->options));

    /* The same address, in two parts. */
    seedd_address address;
    REQUIRE_OK(seedd_generator_get_address(generator, &address));
    address.offset = trial->offset / 3;
    seedd_address *device_address = gpu_clone(&address, sizeof address);
    if (below(3) == 0) {
        trial->offset -= address.offset;
        trial->options.device_address = device_address;
    }
    uint64_t *device_ids = gpu_clone(trial->ids, sizeof trial->ids);
    if (trial->layout == DEVICE_ROWS || (trial->layout == RAGGED && trial->rows.ids && below(2))) {
        trial->rows.ids = device_ids;
        trial->rows.ids_on_device = true;
    }
    seedd_tensor gpu_in = on_gpu(in, gpu);
    seedd_tensor gpu_out = on_gpu(&out, gpu);
    REQUIRE_OK(draw->call(generator, &gpu_in, &gpu_out, draw->parameters, &trial->options));
    /* The caller may reuse its arrays at once. */
    explicit_bzero(trial->ids, sizeof trial->ids);
    explicit_bzero(trial->lengths, sizeof trial->lengths);

    bool equal = gpu_equals(out.device, out.host, out.bytes);
    REQUIRE_CUDA(cudaFree(device_ids));
    REQUIRE_CUDA(cudaFree(device_address));
    buffer_free(&other);
    buffer_free(&out);
    return equal;
}

static void check_variant(seedd_generator *generator, const struct test_draw *draw,
                          seedd_dtype dtype, int gpus) {
    for (int number = 0; number < TRIALS; number++) {
        struct trial trial = {.draw = draw,
                              .layout = number % LAYOUT_COUNT,
                              .plain = number < TRIALS / 2,
                              .shape.dtype = dtype,
                              .offset = next_random() >> 1,
                              .options = {sizeof trial.options, .offset = &trial.offset}};
        if (draw->is_permutation && trial.layout == RAGGED)
            continue;
        choose_shape(&trial, number);
        if (trial.layout == SHARD || (trial.layout != DENSE && trial.shape.ndim < 4 && below(2)))
            choose_shard(&trial);
        if (trial.layout >= COUNTED_ROWS)
            choose_rows(&trial);
#ifdef GPU_EMULATED
        standin_faults.blocks = (unsigned)below(4);
#endif
        int gpu = (int)below(gpus);
        REQUIRE_CUDA(cudaSetDevice(gpu));
        REQUIRE(gpu_agrees(generator, &trial, gpu), "%s in %s differs in trial %d on GPU %d",
                draw->name, dtype_name(dtype), number, gpu);
    }
}

int main(void) {
    int gpus = gpu_count_or_skip();
    seedd_generator *generator = nullptr;
    REQUIRE_OK(seedd_generator_create(3, nullptr, &generator));
    for (const struct test_draw *draw = test_draws; draw < test_draws + test_draw_count; draw++) {
        for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
            if (draw->dtypes >> dtype & 1)
                check_variant(generator, draw, dtype, gpus);
        }
    }
#ifdef GPU_EMULATED
    REQUIRE(standin_counts.distinct_kernels == DRAW_KERNEL_COUNT, "only %d kernels ran",
            standin_counts.distinct_kernels);
#endif
    seedd_generator_close(generator);
    return 0;
}
