#include "tests/vectors/cases.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "client/draw/plan.h"
#include "kernels/cpu/walk.h"
#include "kernels/dtype.h"
#include "proto/error.h"

/* Long enough for several ties and for the truncated normal's tails. */
enum {
    LONGEST = 200003
};

seedd_status case_plan(const struct draw_request *request, struct draw_plan *plan) {
    plan->key = key_derive(KEY_DOMAIN_STREAM, 42, "vectors", nullptr, 0);
    plan->offset = 7;
    return plan_create(request, plan);
}

seedd_status case_draw(const struct draw_request *request, const void *cpu_choice) {
    const struct cpu_choice *choice = cpu_choice;
    struct draw_plan plan;
    TRY(case_plan(request, &plan));
    if (choice->as_if_large && plan.elements > 0)
        plan.elements = INT64_C(1) << 40;
    for (int part = choice->parts - 1; part >= 0 && plan.elements > 0; part--)
        walk_part(&plan, choice->isa, part, choice->parts);
    return SEEDD_OK;
}

struct shaped {
    seedd_tensor tensor;
    seedd_draw_options options;
};

#define NUMBERS(...) ((const int64_t[]){__VA_ARGS__})
#define WINDOW(around)                                                                             \
    {                                                                                              \
        {.ndim = 1, .shape = {301}}, {                                                             \
            .global_shape = NUMBERS(INT64_C(1) << 40), .origin = NUMBERS((around) - 149)           \
        }                                                                                          \
    }

static const uint64_t ids[] = {5, UINT64_MAX, UINT64_C(1) << 32};
static const struct shaped layouts[] = {
    {{.ndim = 1, .shape = {LONGEST}}, {0}},
    {{.ndim = 2, .shape = {3, 11}}, {.rows = &(seedd_rows){.count = 3, .ids = ids}}},
    /* Permutations stop here. */
    {{.ndim = 2, .shape = {5, 37}}, {.global_shape = NUMBERS(9, 101), .origin = NUMBERS(3, 50)}},
    {{.ndim = 4, .shape = {2, 3, 4, 9}}, {.rows = &(seedd_rows){.count = 2, .first = 1000}}},
    {{.ndim = 2, .shape = {9, 5}},
     {.rows = &(seedd_rows){.count = 3, .ids = ids, .lengths = NUMBERS(2, 0, 7)}}},
    /* The block number passes 2^32 at one of these, whatever the size of a word. */
    WINDOW(INT64_C(1) << 31),
    WINDOW(INT64_C(1) << 32),
    WINDOW(INT64_C(1) << 33),
    WINDOW(INT64_C(1) << 34),
    WINDOW(INT64_C(1) << 35),
    WINDOW(INT64_C(1) << 36),
};

seedd_status vector_hash(const struct draw_case *c,
                         seedd_status (*draw)(const struct draw_request *, const void *context),
                         const void *context, uint64_t *hash) {
    static uint64_t input[LONGEST];
    static uint64_t output[2 * LONGEST];
    /* Every kind of bit pattern, with NaNs, infinities and subnormals. */
    for (uint64_t i = 0; i < LONGEST; i++)
        input[i] = i * 0x9e3779b97f4a7c15U;

    bool permutes = c->distribution.kind == KIND_PERMUTATION;
    *hash = 0;
    for (size_t i = 0; i < (permutes ? 2 : sizeof layouts / sizeof *layouts); i++) {
        seedd_tensor out = layouts[i].tensor;
        if (permutes && c->distribution.n < (uint64_t)out.shape[0])
            out.shape[0] = (int64_t)c->distribution.n;
        seedd_tensor in = out;
        out.data = output;
        out.dtype = c->dtype;
        in.data = input;
        in.dtype = case_input_dtype(c);
        seedd_draw_options options = layouts[i].options;
        options.size = sizeof options;
        struct draw_request request;
        TRY(request_create(&request, c->distribution, case_has_input(c) ? &in : nullptr, &out,
                           &options));
        TRY(draw(&request, context));
        *hash = XXH64(output, (size_t)(request.out_extent.elements * dtype_bytes(c->dtype)), *hash);
    }
    return SEEDD_OK;
}
