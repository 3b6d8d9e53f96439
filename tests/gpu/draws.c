#include "tests/gpu/draws.h"

#include <math.h>

enum {
    FLOATS = 1 << SEEDD_F32 | 1 << SEEDD_F64 | 1 << SEEDD_F16 | 1 << SEEDD_BF16,
    COMPLEXES = 1 << SEEDD_COMPLEX64 | 1 << SEEDD_COMPLEX128,
    INDICES = 1 << SEEDD_I32 | 1 << SEEDD_I64,
    INTEGERS = INDICES | 1 << SEEDD_U8 | 1 << SEEDD_I16
};

#define CALL(name, function, ...)                                                                  \
    static seedd_status name(seedd_generator *generator, const seedd_tensor *in,                   \
                             const seedd_tensor *out, const double *x,                             \
                             const seedd_draw_options *options) {                                  \
        (void)in, (void)x;                                                                         \
        return seedd_generator_##function(generator, __VA_ARGS__, options);                        \
    }
CALL(bits, bits, out)
CALL(uniform, uniform, out, x[0], x[1])
CALL(normal, normal, out, x[0], x[1])
CALL(normal_complex, normal_complex, out, x[0], x[1], x[2])
CALL(trunc_normal, trunc_normal, out, x[0], x[1], x[2], x[3])
CALL(exponential, exponential, out, x[0])
CALL(bernoulli, bernoulli, out, x[0])
CALL(randint, randint, out, (int64_t)x[0], (int64_t)x[1])
CALL(dropout, dropout, in, out, x[0])
CALL(stochastic_round, stochastic_round, in, out)
CALL(randperm, randperm, out)
CALL(permutation, permutation, out, (uint64_t)x[0], (uint64_t)x[1])

const struct test_draw test_draws[] = {
    {"bits", INTEGERS, .call = bits},
    {"uniform", FLOATS, uniform, .parameters = {0, 1}},
    {"shifted uniform", FLOATS, uniform, .parameters = {-0.3, 7.7}},
    {"normal", FLOATS | COMPLEXES, normal, .parameters = {0.25, 1.7}},
    {"subnormal normal", 1 << SEEDD_F32, normal, .parameters = {0, 1e-39}},
    {"complex normal", COMPLEXES, normal_complex, .parameters = {1, -2, 0.5}},
    {"truncated normal", FLOATS, trunc_normal, .parameters = {0, 1, -2, 2}},
    {"barely truncated normal", FLOATS, trunc_normal, .parameters = {0, 0.02, -2, 2}},
    {"half normal", FLOATS, trunc_normal, .parameters = {0, 1, 0, INFINITY}},
    {"far tail", FLOATS, trunc_normal, .parameters = {0, 1, -INFINITY, -40}},
    {"narrow normal", FLOATS, trunc_normal, .parameters = {0.1, 3, 1, 1.01}},
    {"exponential", FLOATS, exponential, .parameters = {0.7}},
    {"bernoulli", FLOATS | INTEGERS, bernoulli, .parameters = {0.2}, .has_ties = true},
    {"certain bernoulli", 1 << SEEDD_U8, bernoulli, .parameters = {1}},
    {"randint", INDICES, randint, .parameters = {-5, 1000}},
    {"randint with ties", INDICES, randint, .parameters = {-5, 16000000}, .has_ties = true},
    {"randint of all i32", INDICES, randint, .parameters = {-0x1p31, 0x1p31}},
    {"wide randint", INDICES, randint, .parameters = {-1.5e9, 1.5e9}},
    {"widest randint", 1 << SEEDD_I64, randint, .parameters = {-6e18, 7e18}},
    {"dropout", FLOATS, dropout, {0.1}, .reads = READS_SAME_DTYPE, .has_ties = true},
    {"total dropout", FLOATS, dropout, {1}, .reads = READS_SAME_DTYPE},
    {"stochastic round", 1 << SEEDD_BF16, stochastic_round, .reads = READS_F32},
    {"randperm", INDICES, randperm, .is_permutation = true},
    {"permutation", 1 << SEEDD_I64, permutation, {5e18, 1e18}, .is_permutation = true},
};
const size_t test_draw_count = sizeof test_draws / sizeof *test_draws;
