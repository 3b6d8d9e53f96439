/* Every expected value and checksum here was printed by PyTorch 2.16 after manual_seed(42). */
#include <zlib.h>

#include <seedd.h>

#include "client/torch_cpu/engine.h"
#include "kernels/cpu/isa.h"
#include "kernels/dtype.h"
#include "tests/support/expect.h"

static seedd_generator *generator;

static void create(void) {
    assert_ok(seedd_generator_create_torch(42, &generator));
}

static void destroy(void) {
    seedd_generator_close(generator);
}

TestSuite(torch_cpu, .init = create, .fini = destroy, .timeout = 240);

#define VECTOR(memory, type, length)                                                               \
    (&(seedd_tensor){.data = (memory), .dtype = (type), .ndim = 1, .shape = {(length)}})

struct state {
    unsigned char bytes[TORCH_STATE_BYTES];
};

static struct state get_state(void) {
    struct state state;
    size_t size = 0;
    assert_ok(seedd_generator_get_state(generator, &state, sizeof state, &size));
    cr_assert_eq(size, sizeof state);
    return state;
}

static void assert_state(const struct state *expected) {
    struct state state = get_state();
    cr_assert_arr_eq(&state, expected, sizeof state);
}

Test(torch_cpu, a_sequence_of_calls_gives_pytorchs_values) {
    int64_t integers[10];
    float floats[3];
    double doubles[2];
    uint8_t mask[8];
    assert_ok(seedd_generator_randperm(generator, VECTOR(integers, SEEDD_I64, 10), nullptr));
    assert_values(integers, int64_t, 2, 6, 1, 8, 4, 5, 0, 9, 3, 7);
    assert_ok(
        seedd_generator_randint(generator, VECTOR(integers, SEEDD_I64, 4), -5, 1000, nullptr));
    assert_values(integers, int64_t, 558, 83, 749, 75);
    assert_ok(seedd_generator_randint(generator, VECTOR(integers, SEEDD_I64, 2), 0,
                                      (INT64_C(1) << 40) + 1, nullptr));
    assert_values(integers, int64_t, 871295887106, 500792376950);
    assert_ok(seedd_generator_uniform(generator, VECTOR(floats, SEEDD_F32, 3), -1, 2, nullptr));
    assert_values(floats, float, 0x1.71846ap-1F, -0x1.9a21d8p-3F, 0x1.c3c30cp-1F);
    assert_ok(seedd_generator_uniform(generator, VECTOR(doubles, SEEDD_F64, 2), 0, 1, nullptr));
    assert_values(doubles, double, 0x1.41a5439c3f4d0p-3, 0x1.8060371a9d2aep-2);
    assert_ok(seedd_generator_bernoulli(generator, VECTOR(mask, SEEDD_U8, 8), 0.4, nullptr));
    assert_values(mask, uint8_t, 0, 0, 1, 0, 1, 0, 0, 0);
}

static void add_result(seedd_status status, const seedd_tensor *out, uLong *crc) {
    assert_ok(status);
    *crc = crc32_z(*crc, out->data, out->shape[0] * dtype_bytes(out->dtype));
}

/* In unaligned memory, with a length that fills no block or vector. */
static void check_every_kernel(enum isa isa) {
    if (!isa_supported(isa))
        cr_skip_test("this processor has no %s", isa_name(isa));
    setenv("SEEDD_ISA", isa_name(isa), 1);
    cr_assert_eq(isa_selected(), isa);
    static int64_t memory[200001];
    seedd_tensor *out = VECTOR((char *)memory + 1, SEEDD_F32, 3001);
    uLong crc = 0;
    for (out->dtype = SEEDD_F32; out->dtype <= SEEDD_BF16; out->dtype++) {
        add_result(seedd_generator_uniform(generator, out, -3, 0.7, nullptr), out, &crc);
        add_result(seedd_generator_dropout(generator, out, out, 0.3, nullptr), out, &crc);
        add_result(seedd_generator_bernoulli(generator, out, 0.6, nullptr), out, &crc);
    }
    for (out->dtype = SEEDD_I32; out->dtype <= SEEDD_I64; out->dtype++) {
        add_result(seedd_generator_randint(generator, out, -7, 1000, nullptr), out, &crc);
        add_result(seedd_generator_randint(generator, out, -(1 << 30), (1 << 30) + 5, nullptr), out,
                   &crc);
        add_result(seedd_generator_randperm(generator, out, nullptr), out, &crc);
    }
    out = VECTOR(out->data, SEEDD_I64, 200000);
    add_result(seedd_generator_randperm(generator, out, nullptr), out, &crc);
    struct state state = get_state();
    cr_assert_eq(crc32_z(crc, state.bytes, sizeof state), 0x3c38474f);
}

Test(torch_cpu, every_kernel_gives_pytorchs_bits_on_the_baseline) {
    check_every_kernel(ISA_SCALAR);
}

Test(torch_cpu, every_kernel_gives_pytorchs_bits_on_avx2) {
    check_every_kernel(ISA_AVX2);
}

Test(torch_cpu, every_kernel_gives_pytorchs_bits_on_avx512) {
    check_every_kernel(ISA_AVX512);
}

static void check_large_randperm(int64_t n, uLong expected_crc, int32_t expected_next) {
    int32_t *values = malloc(n * sizeof *values);
    cr_assert_not_null(values);
    seedd_tensor *out = VECTOR(values, SEEDD_I32, n);
    uLong crc = 0;
    assert_ok(seedd_generator_set_seed(generator, 42));
    add_result(seedd_generator_randperm(generator, out, nullptr), out, &crc);
    cr_assert_eq(crc, expected_crc);
    assert_ok(seedd_generator_randint(generator, VECTOR(values, SEEDD_I32, 1), 0, (1 << 28) - 1,
                                      nullptr));
    cr_assert_eq(values[0], expected_next);
    free(values);
}

Test(torch_cpu, randperm_changes_its_method_where_pytorch_does) {
    if (!getenv("SEEDD_TEST_LARGE"))
        cr_skip_test("needs 860 MB: set SEEDD_TEST_LARGE=1");
    check_large_randperm(214748363, 0xb58b9acc, 232532665);
    check_large_randperm(214748364, 0x117b5019, 234042870);
}

#define assert_refused(call, words) assert_fails(call, SEEDD_ERROR_UNSUPPORTED, words)

Test(torch_cpu, a_refusal_changes_nothing) {
    int64_t data[4] = {};
    seedd_tensor *floats = VECTOR(data, SEEDD_F32, 4);
    seedd_tensor *integers = VECTOR(data, SEEDD_I64, 4);
    struct state before = get_state();
    const struct {
        seedd_draw_options options;
        const char *words;
    } cases[] = {
        {{.global_shape = (int64_t[]){8}, .origin = (int64_t[]){0}}, "shard"},
        {{.rows = &(seedd_rows){.count = 4}}, "rows"},
        {{.offset = &(uint64_t){0}}, "offsets"},
        {{.offset_used = &(uint64_t){0}}, "offsets"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        seedd_draw_options options = cases[i].options;
        options.size = sizeof options;
        assert_refused(seedd_generator_uniform(generator, floats, 0, 1, &options), cases[i].words);
    }
    assert_refused(seedd_generator_normal(generator, floats, 0, 1, nullptr), "normal");
    assert_refused(seedd_generator_exponential(generator, floats, 1, nullptr), "exponential");
    assert_refused(seedd_generator_bits(generator, integers, nullptr), "bits");
    seedd_tensor weight = {.data = data, .ndim = 2, .shape = {2, 2}};
    assert_refused(seedd_generator_initialize(generator, &weight, SEEDD_XAVIER_UNIFORM, 1, nullptr),
                   "initializer");
    assert_refused(seedd_generator_permutation(generator, integers, 9, 0, nullptr), "whole");
    assert_refused(
        seedd_generator_uniform(generator, VECTOR(data, SEEDD_F16, 4), -6e4, 6e4, nullptr), "f16");
    seedd_tensor view = {.data = data + 3, .ndim = 1, .shape = {2}, .strides = (int64_t[]){-1}};
    assert_refused(seedd_generator_uniform(generator, &view, 0, 1, nullptr), "negative stride");
    view.strides = (int64_t[]){0};
    assert_refused(
        seedd_generator_dropout(generator, &view, VECTOR(data, SEEDD_F32, 2), 0.5, nullptr),
        "overlap");
    assert_state(&before);
    assert_values(data, int64_t, 0, 0, 0, 0);
}

Test(torch_cpu, damaged_state_is_refused_and_changes_nothing) {
    float data[5];
    assert_ok(seedd_generator_uniform(generator, VECTOR(data, SEEDD_F32, 5), 0, 1, nullptr));
    struct state good = get_state();
    const struct {
        int first, count, byte;
        const char *words;
    } cases[] = {
        {8, 4, 0, "position"},   {8, 4, 0xff, "position"},     {16, 1, 6, "position"},
        {23, 1, 1, "position"},  {12, 1, 0, "seeded"},         {28, 1, 1, "32 bits"},
        {5015, 1, 1, "32 bits"}, {24, 624 * 8, 0, "all zero"}, {5040, 1, 2, "flag"},
        {5052, 1, 2, "flag"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct state bad = good;
        memset(bad.bytes + cases[i].first, cases[i].byte, cases[i].count);
        assert_fails(seedd_generator_set_state(generator, &bad, sizeof bad), SEEDD_ERROR_STATE,
                     cases[i].words);
    }
    assert_fails(seedd_generator_set_state(generator, &good, sizeof good - 1), SEEDD_ERROR_STATE,
                 "5055");
    assert_state(&good);
}
