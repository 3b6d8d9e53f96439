#include <stdio.h>

#include "tests/broadcast/support.h"

static char *image_of(const struct test_view *view, uint64_t contents) {
    char *image = malloc(view->span);
    memset(image, 0x5A, view->span);
    char *packed = seeded_bytes(view->bytes, contents);
    if (view->span == view->bytes + 1)
        memcpy(image, packed, view->bytes);
    else
        view_fill(view, image, packed);
    free(packed);
    return image;
}

seedd_named_tensor sample_create(struct sample *sample, const char *name, seedd_tensor shape,
                                 uint64_t layout, uint64_t contents, int gpu) {
    bool row_major = layout == 0;
    *sample = (struct sample){.view = seeded_view(shape, &layout), .gpu = gpu};
    if (row_major) {
        sample->view.start = 0;
        sample->view.span = sample->view.bytes + 1;
    }
    sample->buffer = image_of(&sample->view, contents);
    if (gpu != ON_HOST) {
        char *image = sample->buffer;
        sample->buffer = gpu_clone(image, sample->view.span);
        sample->view.tensor.device = (seedd_device){SEEDD_CUDA, gpu};
        free(image);
    }
    seedd_named_tensor named = {.name = name, .tensor = view_in(&sample->view, sample->buffer)};
    if (row_major)
        named.tensor.strides = nullptr;
    return named;
}

bool sample_holds(const struct sample *sample, uint64_t contents) {
    char *image = image_of(&sample->view, contents);
    bool holds = sample->gpu == ON_HOST ? memcmp(sample->buffer, image, sample->view.span) == 0
                                        : gpu_equals(sample->buffer, image, sample->view.span);
    free(image);
    return holds;
}

void sample_free(struct sample *sample) {
    if (sample->gpu == ON_HOST)
        free(sample->buffer);
    else
        REQUIRE_CUDA(cudaFree(sample->buffer));
}

static seedd_tensor assorted_shape(int index, uint64_t *state) {
    const seedd_tensor fixed[] = {
        {.ndim = 2, .shape = {0, 3}},
        {.dtype = SEEDD_U8, .ndim = 1, .shape = {5000003}},
        {.dtype = SEEDD_COMPLEX128, .ndim = 3, .shape = {37, 41, 43}},
        {.dtype = SEEDD_U8, .ndim = 1, .shape = {512 << 10}},
        {.dtype = SEEDD_F64, .ndim = 2, .shape = {301, 307}},
        {.dtype = SEEDD_BF16, .ndim = 2, .shape = {523, 521}},
    };
    if (index < (int)(sizeof fixed / sizeof *fixed))
        return fixed[index];
    return index % 2 ? seeded_shape(3, 20, state) : seeded_shape(8, 3, state);
}

void check_assorted_tensors(seedd_job *job, int gpu, void *stream) {
    enum {
        COUNT = 41
    };
    int rank = seedd_job_rank(job);
    int last = seedd_job_world_size(job) - 1;
    struct sample samples[COUNT];
    seedd_named_tensor tensors[COUNT];
    char names[COUNT][16];
    uint64_t state = 1;
    uint64_t expected = 0;
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "t%d", i);
        /* Equal everywhere, different on the last rank alone, or different on all. */
        int kind = i < 6 ? 2 : i % 3;
        int variant = kind == 2 ? rank : kind == 1 && rank == last;
        uint64_t layout = i == 1 || (i + rank) % 4 == 3 ? 0 : 1 + i + 100 * rank;
        tensors[i * (rank + 1) % COUNT] =
            sample_create(&samples[i], names[i], assorted_shape(i, &state), layout,
                          i + 1000 * variant, i % 7 == 6 ? ON_HOST : gpu);
        expected += kind > 0 ? samples[i].view.bytes : 0;
    }
    uint64_t sent = 0;
    const seedd_broadcast_options *options = OPTIONS(.bytes_sent = &sent, .cuda_stream = stream);
    require_fails(seedd_job_verify(job, tensors, COUNT, options), SEEDD_ERROR_MISMATCH, "\"t1\"");
    REQUIRE_OK(seedd_job_broadcast(job, tensors, COUNT, options));
    REQUIRE(sent == expected, "sent %lu of %lu", sent, expected);
    REQUIRE_OK(seedd_job_verify(job, tensors, COUNT, options));
    REQUIRE_OK(seedd_job_broadcast(job, tensors, COUNT, options));
    REQUIRE(sent == 0, "sent %lu again", sent);
    for (int i = 0; i < COUNT; i++) {
        REQUIRE(sample_holds(&samples[i], i), "t%d on rank %d", i, rank);
        sample_free(&samples[i]);
    }
}

void check_shards(seedd_job *job, int gpu) {
    int rank = seedd_job_rank(job);
    struct sample samples[4];
    const int64_t rows[] = {700, 703};
    const int64_t half_origin[] = {rank % 2 * rows[0], 0};
    seedd_tensor half = {.ndim = 2, .shape = {rows[rank % 2], 1000}};
    seedd_tensor quarter = {.ndim = 2, .shape = {2, 3}};
    /* Rank 0 has none of it, so rank 1 is the source. */
    seedd_tensor uneven = {.ndim = 1, .shape = {rank > 0 ? 5 : 0}};
    seedd_named_tensor tensors[] = {
        sample_create(&samples[0], "halves", half, 0, rank, gpu),
        sample_create(&samples[1], "quarters", quarter, rank, rank, gpu),
        sample_create(&samples[2], "uneven", uneven, 0, rank, gpu),
        sample_create(&samples[3], "whole", quarter, rank, rank, gpu),
    };
    tensors[0].global_shape = (int64_t[]){rows[0] + rows[1], 1000};
    tensors[0].origin = half_origin;
    tensors[1].global_shape = (int64_t[]){4, 6};
    tensors[1].origin = (int64_t[]){rank / 2 * 2L, rank % 2 * 3L};
    tensors[2].global_shape = (int64_t[]){5};
    tensors[2].origin = (int64_t[]){0};
    uint64_t sent = 0;
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 4, OPTIONS(.bytes_sent = &sent, .force = true)));
    REQUIRE(sent == sizeof(float) * (1403 * 1000 + 5 + 6), "sent %lu", sent);
    REQUIRE_OK(seedd_job_verify(job, tensors, 4, nullptr));
    const int sources[] = {rank % 2, rank, 1, 0};
    for (int i = 0; i < 4; i++) {
        REQUIRE(sample_holds(&samples[i], sources[i]), "%s on rank %d", tensors[i].name, rank);
        sample_free(&samples[i]);
    }
}
