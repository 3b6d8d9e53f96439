/* Seeded properties: how a tensor is split, strided, padded or packed never changes a value. */
#include <stdlib.h>

#include "kernels/dtype.h"
#include "tests/support/expect.h"
#include "tests/vectors/cases.h"

TestSuite(draw_layouts, .timeout = 240);

enum {
    TRIALS = 40,
    AXES = 4,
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
    uint64_t ids[8];
    int64_t lengths[8];
};

static void draw(const struct trial *t, const struct buffer *in, const struct buffer *out,
                 seedd_draw_options options, struct cpu_choice choice) {
    options.size = sizeof options;
    struct draw_request request;
    assert_ok(request_create(&request, t->c->distribution,
                             case_has_input(t->c) ? &in->tensor : NULL, &out->tensor, &options));
    assert_ok(case_draw(&request, &choice));
}

/* Where the part's element number `i` is, in the part and in the whole. */
static void locate(const struct trial *t, int64_t i, int64_t *in_part, int64_t *in_whole) {
    int ragged = t->part_rows.lengths != NULL;
    for (int axis = t->ndim - 1; axis >= 0; i /= t->part_shape[axis--]) {
        in_part[axis] = i % t->part_shape[axis];
        in_whole[axis + ragged] = in_part[axis] + t->origin[axis];
    }
    if (ragged) {
        for (in_whole[0] = 0; in_whole[1] >= t->lengths[in_whole[0]]; in_whole[0]++)
            in_whole[1] -= t->lengths[in_whole[0]];
    }
}

static struct cpu_choice any_cpu(void) {
    enum isa isa = ISA_COUNT;
    while (isa == ISA_COUNT || !isa_supported(isa))
        isa = (enum isa)below(ISA_COUNT);
    return (struct cpu_choice){isa, 1 + (int)below(3)};
}

static void check_part(const struct trial *t, bool with_rows) {
    int whole_ndim = t->ndim + (t->part_rows.lengths != NULL);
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
    draw(t, whole_in, whole, (seedd_draw_options){.rows = with_rows ? &t->whole_rows : NULL},
         any_cpu());
    draw(t, part_in, part,
         (seedd_draw_options){.global_shape = t->global_shape,
                              .origin = t->origin,
                              .rows = with_rows ? &t->part_rows : NULL},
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

/* One axis is long, so that runs span batches and tiles. */
static void choose_shapes(struct trial *t, int first_long_axis) {
    int long_axis = first_long_axis + (int)below(t->ndim);
    for (int axis = 0; axis < t->ndim; axis++) {
        int64_t length = 1 + below(axis == long_axis ? 2400 >> t->ndim : 8);
        t->whole_shape[axis] = t->global_shape[axis] = length;
        t->origin[axis] = below(2) ? 0 : below(length + 1);
        t->part_shape[axis] = length - t->origin[axis];
        t->part_shape[axis] -= below(2) ? 0 : below(t->part_shape[axis] + 1);
    }
    for (int i = 0; i < 8; i++)
        t->ids[i] = (uint64_t)below(1000) << below(54);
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
    choose_shapes(t, 0);
    check_part(t, false);
}

Test(draw_layouts, a_shard_is_a_slice_of_the_whole) {
    for_each_trial(check_shard, AXES);
}

static void check_samples(struct trial *t) {
    choose_shapes(t, 1);
    for (int axis = 1; axis < t->ndim; axis++)
        t->global_shape[axis] += below(3);
    bool listed = below(2);
    t->whole_rows = (seedd_rows){.count = t->whole_shape[0], .ids = listed ? t->ids : NULL};
    t->part_rows = (seedd_rows){.count = t->part_shape[0],
                                .ids = listed ? t->ids + t->origin[0] : NULL,
                                .first = (uint64_t)t->origin[0]};
    check_part(t, true);
}

Test(draw_layouts, a_sample_is_the_same_in_any_batch_and_under_any_padding) {
    for_each_trial(check_samples, AXES);
}

static void check_packing(struct trial *t) {
    choose_shapes(t, 0);
    memmove(t->whole_shape + 1, t->whole_shape, AXES * sizeof(int64_t));
    int64_t samples = t->whole_shape[0] = 1 + below(8);
    int64_t total = 0;
    for (int64_t i = 0; i < samples; i++)
        total += t->lengths[i] = below(4) ? below(t->whole_shape[1] + 1) : 0;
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
