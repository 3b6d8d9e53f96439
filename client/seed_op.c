#include <seedd/seed.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "client/device/device.h"
#include "client/generator/generator.h"
#include "client/options.h"
#include "kernels/dtype.h"
#include "kernels/unaligned.h"
#include "proto/error.h"

typedef seedd_status draw_function(seedd_generator *generator, const seedd_tensor *out,
                                   const seedd_draw_options *options);

static seedd_status draw_positive(seedd_generator *generator, const seedd_tensor *out,
                                  const seedd_draw_options *options) {
    return seedd_generator_randint(generator, out, 1,
                                   out->dtype == SEEDD_I32 ? INT32_MAX : INT64_MAX, options);
}

/* A seed for a GPU's kernel is often wanted on the host, so a generator's pin does not apply. */
static seedd_status draw_anywhere(draw_function *draw, seedd_generator *generator,
                                  const seedd_tensor *out, seedd_draw_options options) {
    bool pinned = false;
    seedd_device device;
    TRY(seedd_generator_get_device(generator, &pinned, &device));
    if (!pinned || device.type == SEEDD_HOST || out->device.type != SEEDD_HOST)
        return draw(generator, out, &options);
    seedd_generator *unpinned = nullptr;
    TRY(seedd_generator_clone(generator, &unpinned));
    uint64_t offset = 0;
    seedd_status status = seedd_generator_set_device(unpinned, nullptr);
    if (status == SEEDD_OK && !options.offset) {
        status = seedd_generator_advance(generator, 1, &offset);
        options.offset = &offset;
    }
    if (status == SEEDD_OK)
        status = draw(unpinned, out, &options);
    seedd_generator_close(unpinned);
    return status;
}

static seedd_status upload(int64_t seed, const seedd_tensor *out, void *stream) {
    void *block = malloc(sizeof seed);
    if (!block)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a seed");
    store_integer(block, 0, dtype_bytes(out->dtype), seed);
    return device_upload_owned(block, out, stream);
}

static seedd_status write_seed(int64_t seed, const seedd_tensor *out, void *stream) {
    if (out->dtype == SEEDD_I32 && (seed < INT32_MIN || seed > INT32_MAX))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the seed %" PRId64 " does not fit in i32: use i64",
                    seed);
    TRY(device_check_pointer(out->data, out->device, "out"));
    if (out->device.type == SEEDD_HOST) {
        store_integer(out->data, 0, dtype_bytes(out->dtype), seed);
        return SEEDD_OK;
    }
    void *previous = nullptr;
    TRY(device_enter(out->device.index, &previous));
    seedd_status status = upload(seed, out, stream);
    device_leave(previous);
    return status;
}

static seedd_status write_entropy(const seedd_tensor *out, void *stream) {
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot get entropy: %s", strerror(errno));
    uint64_t largest = out->dtype == SEEDD_I32 ? INT32_MAX : INT64_MAX;
    return write_seed((int64_t)(1 + bits % largest), out, stream);
}

seedd_status seedd_seed_make(const seedd_tensor *out, const seedd_seed_options *options) {
    seedd_seed_options own;
    struct tensor_extent extent;
    TRY(options_read(options, &own, sizeof own));
    TRY(tensor_check(out, "out", &extent));
    if (extent.elements != 1 || (out->dtype != SEEDD_I32 && out->dtype != SEEDD_I64))
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "a seed is one i32 or i64, but out has %" PRId64 " elements of %s",
                    extent.elements, dtype_name(out->dtype));
    if (own.deterministic) {
        seedd_generator *generator = nullptr;
        TRY(own.stream ? generator_find(own.stream, &generator) : generator_resolve(&generator));
        seedd_draw_options draw = {.size = sizeof draw, .cuda_stream = own.cuda_stream};
        return draw_anywhere(draw_positive, generator, out, draw);
    }
    return own.seed ? write_seed(own.seed, out, own.cuda_stream)
                    : write_entropy(out, own.cuda_stream);
}

seedd_status seedd_generator_philox_pair(seedd_generator *generator, const uint64_t *offset,
                                         seedd_philox_pair *pair) {
    if (!pair)
        return FAIL(SEEDD_ERROR_ARGUMENT, "pair is NULL");
    uint64_t bits[2];
    seedd_tensor out = {.data = bits, .dtype = SEEDD_I64, .ndim = 1, .shape = {2}};
    seedd_draw_options options = {.size = sizeof options, .offset = offset};
    TRY(draw_anywhere(seedd_generator_bits, generator, &out, options));
    *pair = (seedd_philox_pair){.seed = bits[0], .offset = bits[1] >> 4 << 2};
    return SEEDD_OK;
}
