/* Seeded properties: how a tensor is split, strided, padded or packed never changes a value. */
#include <stdlib.h>
#include <sys/param.h>

#include "kernels/dtype.h"
#include "tests/support/expect.h"
#include "tests/vectors/cases.h"

TestSuite(draw_layouts, .timeout = 240);

enum {
    TRIALS = 40,
    AXES = 4,
    MOST_SAMPLES = 1200, /* more than a batch has runs */
    UNTOUCHED = 0xa5
};

static int64_t below(int64_t bound) {
    static unsigned short state[3] = {1, 2, 3};
    return nrand48(state) % bound;
}

struct buffer {
    seedd_tensor tensor;
    int64_t strides[AXES];
    unsigned char *memory;
    size_t bytes;
};

/* A scrambled buffer has its axes in any order, with gaps and reversals, at any address. */
static void buffer_create(struct buffer *b, seedd_dtype dtype, int ndim, const int64_t *shape,
                          bool scrambled) {
    *b = (struct buffer){.tensor = {.dtype = dtype, .ndim = ndim, .strides = b->strides}};
    int order[AXES] = {0, 1, 2, 3};
    for (int i = 1; scrambled && i < ndim; i++) {
        int other = (int)below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    int64_t span = 1;
    int64_t start = 0;
    for (int i = ndim - 1; i >= 0; i--) {
        int axis = order[i];
        span += scrambled && below(4) == 0;
        bool reversed = scrambled && shape[axis] > 0 && below(6) == 0;
        b->tensor.shape[axis] = shape[axis];
        b->strides[axis] = reversed ? -span : span;
        start += reversed ? span * (shape[axis] - 1) : 0;
        span *= shape[axis] > 0 ? shape[axis] : 1;
    }
    int64_t misalignment = scrambled ? below(16) : 0;
    b->bytes = (size_t)(span * dtype_bytes(dtype) + misalignment);
    b->memory = memset(malloc(b->bytes), UNTOUCHED, b->bytes);
    b->tensor.data = b->memory + misalignment + start * dtype_bytes(dtype);
}

static unsigned char *element(const struct buffer *b, const int64_t *at) {
    int64_t offset = 0;
    for (int axis = 0; axis < b->tensor.ndim; axis++)
        offset += at[axis] * b->strides[axis];
    return (unsigned char *)b->tensor.data + offset * dtype_bytes(b->tensor.dtype);
}

/* The whole of a draw, and a part of it that is drawn separately. */
struct trial {
    const struct draw_case *c;
    int ndim;
    int64_t whole_shape[AXES + 1], part_shape[AXES], global_shape[AXES], origin[AXES];
    seedd_rows whole_rows, part_rows;
    int64_t base[AXES]; /* the whole's own origin, if it lies far out in a huge tensor */
    bool far;
    uint64_t ids[MOST_SAMPLES];
    int64_t lengths[MOST_SAMPLES], starts[MOST_SAMPLES];
    int16_t sample_of[8 * MOST_SAMPLES]; /* each packed entry */
};

static void draw(const struct trial *t, const struct buffer *in, const struct buffer *out,
                 seedd_draw_options options, struct cpu_choice choice) {
    options.size = sizeof options;
    struct draw_request request;
    assert_ok(request_create(&request, t->c->distribution,
                             case_has_input(t->c) ? &in->tensor : nullptr, &out->tensor, &options));
    assert_ok(case_draw(&request, &choice));
}

/* Where the part's element number `i` is, in the part and in the whole. */
static void locate(const struct trial *t, int64_t i, int64_t *in_part, int64_t *in_whole) {
    int ragged = t->part_rows.lengths != nullptr;
    for (int axis = t->ndim - 1; axis >= 0; i /= t->part_shape[axis--]) {
        in_part[axis] = i % t->part_shape[axis];
        in_whole[axis + ragged] = in_part[axis] + t->origin[axis];
    }
    if (ragged) {
        in_whole[0] = t->sample_of[in_whole[1]];
        in_whole[1] -= t->starts[in_whole[0]];
    }
}

static struct cpu_choice any_cpu(void) {
    enum isa isa = ISA_COUNT;
    while (isa == ISA_COUNT || !isa_supported(isa))
        isa = (enum isa)below(ISA_COUNT);
    return (struct cpu_choice){isa, 1 + (int)below(3), below(2)};
}

static void check_part(const struct trial *t, bool with_rows) {
    int whole_ndim = t->ndim + (t->part_rows.lengths != nullptr);
    size_t in_bytes = (size_t)dtype_bytes(case_input_dtype(t->c));
    size_t out_bytes = (size_t)dtype_bytes(t->c->dtype);
    struct buffer buffers[4];
    struct buffer *whole_in = &buffers[0];
    struct buffer *whole = &buffers[1];
    struct buffer *part_in = &buffers[2];
    struct buffer *part = &buffers[3];
    buffer_create(whole_in, case_input_dtype(t->c), whole_ndim, t->whole_shape, false);
    buffer_create(whole, t->c->dtype, whole_ndim, t->whole_shape, false);
    buffer_create(part_in, case_input_dtype(t->c), t->ndim, t->part_shape, below(2));
    buffer_create(part, t->c->dtype, t->ndim, t->part_shape, below(2));
    if (t->c->distribution.kind == KIND_DROPOUT && below(3) == 0)
        part_in = part;
    for (size_t i = 0; i < whole_in->bytes; i++)
        whole_in->memory[i] = (unsigned char)(i * 2654435761U >> 11);

    int64_t count = 1;
    for (int axis = 0; axis < t->ndim; axis++)
        count *= t->part_shape[axis];
    int64_t here[AXES];
    int64_t there[AXES + 1];
    for (int64_t i = 0; i < count; i++) {
        locate(t, i, here, there);
        memcpy(element(part_in, here), element(whole_in, there), in_bytes);
    }
    int64_t origin[AXES];
    for (int axis = 0; axis < t->ndim; axis++)
        origin[axis] = t->base[axis] + t->origin[axis];
    draw(t, whole_in, whole,
         (seedd_draw_options){.global_shape = t->far ? t->global_shape : nullptr,
                              .origin = t->far ? t->base : nullptr,
                              .rows = with_rows ? &t->whole_rows : nullptr},
         any_cpu());
    draw(t, part_in, part,
         (seedd_draw_options){.global_shape = t->global_shape,
                              .origin = origin,
                              .rows = with_rows ? &t->part_rows : nullptr},
         any_cpu());

    int64_t wrong = 0;
    for (int64_t i = 0; i < count; i++) {
        locate(t, i, here, there);
        wrong += memcmp(element(part, here), element(whole, there), out_bytes) != 0;
        memset(element(part, here), UNTOUCHED, out_bytes);
    }
    for (size_t i = 0; i < part->bytes; i++)
        wrong += part->memory[i] != UNTOUCHED;
    cr_assert_eq(wrong, 0, "case %td is wrong in %ld places", t->c - draw_cases, wrong);
    for (int i = 0; i < 4; i++)
        free(buffers[i].memory);
}

/* One axis is long, so that runs span batches and tiles, or many runs share a batch. */
static void choose_shapes(struct trial *t) {
    int long_axis = (int)below(t->ndim);
    for (int axis = 0; axis < t->ndim; axis++) {
        int64_t length = 1 + below(axis == long_axis ? 2400 >> t->ndim : 8);
        t->whole_shape[axis] = t->global_shape[axis] = length;
        t->origin[axis] = below(2) ? 0 : below(length + 1);
        t->part_shape[axis] = length - t->origin[axis];
        t->part_shape[axis] -= below(2) ? 0 : below(t->part_shape[axis] + 1);
    }
    for (int i = 0; i < MOST_SAMPLES; i++)
        t->ids[i] = (uint64_t)below(1000) << below(54);
}

/* Moves the whole along an axis whose entries are `weight` indices apart: across a block number of
 * 2^32, for one size of word or another, or up to the last index there is. */
static void move_far_out(struct trial *t, int axis, uint64_t weight) {
    t->far = t->c->distribution.kind != KIND_PERMUTATION && below(2);
    if (!t->far)
        return;
    int64_t length = t->whole_shape[axis];
    t->global_shape[axis] = (int64_t)MIN(UINT64_MAX / weight, INT64_MAX);
    t->base[axis] = below(4) ? (int64_t)((UINT64_C(1) << (32 + below(5))) / weight) - below(length)
                             : t->global_shape[axis] - length;
}

static void for_each_trial(void (*check)(struct trial *t), int most_axes) {
    for (const struct draw_case *c = draw_cases; c < draw_cases + draw_case_count; c++) {
        /* A short permutation has too few positions for these shapes. */
        bool fits = c->distribution.kind != KIND_PERMUTATION || c->distribution.n > 100000;
        int axes = c->distribution.kind == KIND_PERMUTATION ? most_axes - 2 : most_axes;
        for (int i = 0; fits && i < TRIALS; i++)
            check(&(struct trial){.c = c, .ndim = 1 + (int)below(axes)});
    }
}

static void check_shard(struct trial *t) {
    choose_shapes(t);
    uint64_t weight = 1;
    for (int axis = 1; axis < t->ndim; axis++)
        weight *= (uint64_t)t->global_shape[axis];
    move_far_out(t, 0, weight);
    check_part(t, false);
}

Test(draw_layouts, a_shard_is_a_slice_of_the_whole) {
    for_each_trial(check_shard, AXES);
}

static void check_samples(struct trial *t) {
    choose_shapes(t);
    for (int axis = 1; axis < t->ndim; axis++)
        t->global_shape[axis] += below(3);
    if (t->ndim == 2)
        move_far_out(t, 1, 1);
    bool listed = below(2);
    t->whole_rows = (seedd_rows){.count = t->whole_shape[0], .ids = listed ? t->ids : nullptr};
    t->part_rows = (seedd_rows){.count = t->part_shape[0],
                                .ids = listed ? t->ids + t->origin[0] : nullptr,
                                .first = (uint64_t)t->origin[0]};
    check_part(t, true);
}

Test(draw_layouts, a_sample_is_the_same_in_any_batch_and_under_any_padding) {
    for_each_trial(check_samples, AXES);
}

static void check_packing(struct trial *t) {
    choose_shapes(t);
    memmove(t->whole_shape + 1, t->whole_shape, AXES * sizeof(int64_t));
    bool many_short = t->ndim < 3 && below(3) == 0;
    if (many_short) {
        t->whole_shape[1] = 1 + below(12);
        t->whole_shape[2] = t->part_shape[1] = t->global_shape[1] = 1 + below(3);
        t->origin[1] = 0;
    }
    int64_t samples = t->whole_shape[0] = 1 + below(many_short ? MOST_SAMPLES / 2 : 8);
    int64_t total = 0;
    for (int64_t i = 0; i < samples; i++) {
        t->starts[i] = total;
        t->lengths[i] = below(4) ? below(t->whole_shape[1] + 1) : 0;
        while (total < t->starts[i] + t->lengths[i])
            t->sample_of[total++] = (int16_t)i;
    }
    t->global_shape[0] = total;
    t->origin[0] = below(total / 2 + 1);
    t->part_shape[0] = total - t->origin[0] - below(total / 2 + 1);
    t->whole_rows = (seedd_rows){.count = samples, .ids = t->ids};
    t->part_rows = (seedd_rows){.count = samples, .ids = t->ids, .lengths = t->lengths};
    check_part(t, true);
}

Test(draw_layouts, a_packed_batch_equals_the_padded_one) {
    for_each_trial(check_packing, AXES - 1);
}
