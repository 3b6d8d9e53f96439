/* One case for each transform and dtype, and a way to run it on a chosen instruction set. */
#pragma once

#include "client/draw/request.h"
#include "kernels/cpu/isa.h"
#include "kernels/plan.h"

struct draw_case {
    struct distribution distribution;
    seedd_dtype dtype;
    uint64_t frozen_hash; /* of vector_hash. These are the stored bits: they never change. */
};

extern const struct draw_case draw_cases[];
extern const size_t draw_case_count;

static inline bool case_has_input(const struct draw_case *c) {
    return c->distribution.kind == KIND_DROPOUT || c->distribution.kind == KIND_ROUND;
}

static inline seedd_dtype case_input_dtype(const struct draw_case *c) {
    return c->distribution.kind == KIND_ROUND ? SEEDD_F32 : c->dtype;
}

struct cpu_choice {
    enum isa isa;
    int parts;
    bool as_if_large; /* prefetch and stream, as a draw of many megabytes does */
};

/* Plans a draw from seed 42, stream "vectors", offset 7. */
seedd_status case_plan(const struct draw_request *request, struct draw_plan *plan);

/* Draws that plan in parts that run last to first. */
seedd_status case_draw(const struct draw_request *request, const void *cpu_choice);

/* Hashes the case in several layouts. `draw` gets requests on host memory. */
seedd_status vector_hash(const struct draw_case *c,
                         seedd_status (*draw)(const struct draw_request *, const void *context),
                         const void *context, uint64_t *hash);
