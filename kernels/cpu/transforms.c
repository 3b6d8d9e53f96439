/* Instantiates the transforms, for one instruction set and precision. */
#include "kernels/cpu/backend.h"
#include "kernels/transforms/all.h"

/* The copy tells the compiler that no store changes the parameters. */
#define DEFINE(transform, dtype, bits)                                                             \
    static void transform##_##dtype(const struct parameters *parameters, const void *random,       \
                                    const void *in, void *out, size_t count) {                     \
        const struct parameters copy = *parameters;                                                \
        transform_##transform(&copy, random, in, out, count & -(size_t)TRANSFORM_STEP, dtype);     \
    }
VARIANTS(DEFINE)

#define ENTRY(transform, dtype, bits) [TRANSFORM_##transform][dtype] = transform##_##dtype,
const transform_table FOR_ISA(BY_PRECISION(singles, doubles)) = {VARIANTS(ENTRY)};
