/* The draw calls as programs use them. */
#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <seedd.h>

#include "kernels/cpu/parallel.h"
#include "kernels/float_modes.h"
#include "tests/support/expect.h"

static seedd_generator *generator;

static void set_up(void) {
    assert_ok(seedd_generator_create(1234, nullptr, &generator));
}

static void tear_down(void) {
    seedd_generator_close(generator);
}

TestSuite(draw, .init = set_up, .fini = tear_down, .timeout = 120);

#define VECTOR(memory, type, length)                                                               \
    (&(seedd_tensor){.data = (memory), .dtype = (type), .ndim = 1, .shape = {length}})
#define MATRIX(memory, rows, columns)                                                              \
    (&(seedd_tensor){.data = (memory), .ndim = 2, .shape = {rows, columns}})
#define OPTIONS(...) (&(seedd_draw_options){.size = sizeof(seedd_draw_options), __VA_ARGS__})
#define AT(number) .offset = (&(uint64_t){number})
#define NUMBERS(...) ((int64_t[]){__VA_ARGS__})

static uint64_t next_offset(void) {
    uint64_t offset = 0;
    assert_ok(seedd_generator_get_offset(generator, &offset));
    return offset;
}

static void check_split(const float whole[7][13], int row_parts, int column_parts) {
    for (int rank = 0; rank < row_parts * column_parts; rank++) {
        int64_t top = 7 * (rank / column_parts) / row_parts;
        int64_t left = 13 * (rank % column_parts) / column_parts;
        int64_t rows = 7 * (rank / column_parts + 1) / row_parts - top;
        int64_t columns = 13 * (rank % column_parts + 1) / column_parts - left;
        float part[7 * 13];
        assert_ok(seedd_generator_set_offset(generator, 0));
        assert_ok(seedd_generator_normal(
            generator, MATRIX(part, rows, columns), 0, 1,
            OPTIONS(.global_shape = NUMBERS(7, 13), .origin = NUMBERS(top, left))));
        cr_assert_eq(next_offset(), 1, "an empty shard takes its offset too");
        for (int64_t row = 0; row < rows; row++)
            cr_assert_arr_eq(part + row * columns, &whole[top + row][left], 4 * columns);
    }
}

Test(draw, weights_do_not_depend_on_the_sharding) {
    float whole[7][13];
    assert_ok(seedd_generator_normal(generator, MATRIX(whole, 7, 13), 0, 1, nullptr));
    const int splits[][2] = {{2, 1}, {1, 2}, {3, 1}, {1, 3}, {8, 1}, {1, 8}, {2, 4}, {4, 2}};
    for (size_t i = 0; i < 8; i++)
        check_split((const float (*)[13])whole, splits[i][0], splits[i][1]);
}

/* Sample i has 4 + i tokens of 16 features. Its mask is that of its first 4 tokens. */
static void draw_masks(int micro_batch, uint64_t masks[12]) {
    static float x[12 * 16 * 16];
    for (int first = 0; first < 12; first += micro_batch) {
        int longest = 4 + first + micro_batch - 1;
        seedd_tensor batch = {.data = x, .ndim = 3, .shape = {micro_batch, longest, 16}};
        seedd_rows rows = {.count = micro_batch, .first = (uint64_t)first};
        for (size_t i = 0; i < sizeof x / sizeof *x; i++)
            x[i] = 1;
        assert_ok(seedd_generator_seek(generator, 3));
        assert_ok(seedd_generator_dropout(generator, &batch, &batch, 0.5, OPTIONS(.rows = &rows)));
        for (int i = 0; i < micro_batch * 64; i++)
            masks[first + i / 64] |= (uint64_t)(x[i / 64 * longest * 16 + i % 64] == 2) << i % 64;
    }
}

Test(draw, each_sample_has_its_own_mask_in_any_micro_batch) {
    uint64_t whole[12] = {};
    draw_masks(12, whole);
    for (int i = 0; i < 12 * 12; i++)
        cr_assert_eq(whole[i / 12] == whole[i % 12], i / 12 == i % 12);
    const int sizes[] = {6, 4, 3, 2, 1};
    for (int i = 0; i < 5; i++) {
        uint64_t split[12] = {};
        draw_masks(sizes[i], split);
        cr_assert_arr_eq(split, whole, sizeof whole);
    }
}

Test(draw, the_backward_pass_regenerates_the_mask_and_takes_no_offset) {
    float ones[100];
    float forward[100];
    float backward[100];
    uint64_t used = 0;
    assert_ok(seedd_generator_uniform(generator, MATRIX(ones, 4, 25), 1, 1, nullptr));
    assert_ok(seedd_generator_dropout(generator, MATRIX(ones, 4, 25), MATRIX(forward, 4, 25), 0.2,
                                      OPTIONS(.offset_used = &used)));
    assert_ok(seedd_generator_dropout_backward(generator, MATRIX(ones, 4, 25),
                                               MATRIX(backward, 4, 25), 0.2, used, nullptr));
    cr_assert_arr_eq(forward, backward, sizeof forward);
    cr_assert_eq(used, 1);
    cr_assert_eq(next_offset(), 2);
}

#define assert_refused(call, words) assert_fails(call, SEEDD_ERROR_ARGUMENT, words)

Test(draw, bad_input_is_named_and_changes_nothing) {
    float x[8] = {};
    const seedd_tensor *out = VECTOR(x, SEEDD_F32, 4);
    const seedd_tensor *integers = VECTOR(x, SEEDD_I32, 4);
    seedd_generator *g = generator;
    assert_refused(seedd_generator_uniform(g, out, NAN, 1, nullptr), "low=nan");
    assert_refused(seedd_generator_uniform(g, out, 2, 1, nullptr), "no greater");
    assert_refused(seedd_generator_uniform(g, out, -3e38, 3e38, nullptr), "too large");
    assert_refused(seedd_generator_uniform(g, VECTOR(x, SEEDD_BF16, 4), 1.001, 1.002, nullptr),
                   "no value");
    assert_refused(seedd_generator_uniform(g, integers, 0, 1, nullptr), "in i32");
    assert_refused(seedd_generator_normal(g, out, NAN, 1, nullptr), "mean");
    assert_refused(seedd_generator_normal(g, out, 0, NAN, nullptr), "std");
    assert_refused(seedd_generator_normal(g, out, 0, -1, nullptr), "negative");
    assert_refused(seedd_generator_normal_complex(g, out, 0, 1, 1, nullptr), "complex dtype");
    assert_refused(seedd_generator_trunc_normal(g, out, 0, 0, -1, 1, nullptr), "positive");
    assert_refused(seedd_generator_trunc_normal(g, out, 0, 1, 1, NAN, nullptr), "bound");
    assert_refused(seedd_generator_exponential(g, out, 0, nullptr), "rate");
    assert_refused(seedd_generator_bernoulli(g, out, NAN, nullptr), "[0, 1]");
    assert_refused(seedd_generator_dropout(g, out, out, 1.5, nullptr), "[0, 1]");
    assert_refused(seedd_generator_dropout(g, nullptr, out, 0.5, nullptr), "in is NULL");
    assert_refused(seedd_generator_dropout(g, VECTOR(x + 1, SEEDD_F32, 4), out, 0.5, nullptr),
                   "overlap");
    assert_refused(seedd_generator_dropout(g, VECTOR(x + 4, SEEDD_F32, 3), out, 0.5, nullptr),
                   "shape");
    assert_refused(seedd_generator_randint(g, integers, 3, 3, nullptr), "less than");
    assert_refused(seedd_generator_randint(g, integers, 0, INT64_C(1) << 32, nullptr), "too large");
    assert_refused(seedd_generator_permutation(g, integers, 10, 7, nullptr), "outside");
    assert_refused(seedd_generator_permutation(g, integers, UINT64_C(1) << 32, 0, nullptr),
                   "large");
    assert_refused(seedd_generator_initialize(g, out, SEEDD_XAVIER_NORMAL, 1, nullptr), "2 axes");
    assert_refused(seedd_generator_bits(g, integers,
                                        OPTIONS(.global_shape = NUMBERS(5), .origin = NUMBERS(2))),
                   "outside");
    assert_refused(seedd_generator_bits(g, integers, OPTIONS(.rows = &(seedd_rows){.count = 3})),
                   "3 rows");
    assert_refused(seedd_generator_bits(g, integers, &(seedd_draw_options){}), "options.size");
    cr_assert_eq(next_offset(), 0);
    cr_assert_arr_eq(x, (float[8]){0}, sizeof x);
}

Test(draw, a_normal_that_could_be_infinite_is_refused) {
    double x[2];
    seedd_generator *g = generator;
    assert_ok(seedd_generator_normal(g, VECTOR(x, SEEDD_F16, 1), 0, 9000, nullptr));
    assert_ok(seedd_generator_normal(g, VECTOR(x, SEEDD_F16, 1), -65504, 0, nullptr));
    assert_refused(seedd_generator_normal(g, VECTOR(x, SEEDD_F16, 1), 0, 1e4, nullptr), "infinite");
    assert_refused(seedd_generator_normal(g, VECTOR(x, SEEDD_F16, 1), -7e4, 0, nullptr),
                   "infinite");
    assert_refused(seedd_generator_normal(g, VECTOR(x, SEEDD_BF16, 1), 3.4e38, 0, nullptr),
                   "infinite");
    assert_refused(seedd_generator_normal(g, VECTOR(x, SEEDD_F64, 1), 1e308, 1e307, nullptr),
                   "infinite");
    assert_refused(
        seedd_generator_normal_complex(g, VECTOR(x, SEEDD_COMPLEX64, 1), 0, 3e38, 1e37, nullptr),
        "infinite");
}

Test(draw, ids_and_lengths_may_touch_the_output_but_not_overlap_it) {
    int64_t words[] = {1, 1, 1, 1, 1, 1};
    const seedd_tensor *out = VECTOR(words + 2, SEEDD_I64, 2);
    for (int first = 0; first <= 4; first++) {
        seedd_rows both[] = {{2, .ids = (uint64_t *)words + first}, {2, .lengths = words + first}};
        for (const seedd_rows *rows = both; rows < both + 2; rows++) {
            seedd_status status = seedd_generator_bits(generator, out, OPTIONS(.rows = rows));
            if (first % 4 == 0)
                assert_ok(status);
            else
                assert_refused(status, "overlap out");
        }
    }
}

static seedd_status fill_ragged(float *x, const int64_t *lengths, int64_t total, int64_t first) {
    seedd_rows rows = {.count = 3, .lengths = lengths};
    return seedd_generator_uniform(
        generator, VECTOR(x, SEEDD_F32, 4), 0, 1,
        OPTIONS(.rows = &rows, .global_shape = &total, .origin = &first, AT(0)));
}

Test(draw, ragged_totals_pass_32_bits_and_bad_lengths_are_refused) {
    const int64_t huge = INT64_C(1) << 33;
    float far[4];
    float near[4];
    assert_ok(fill_ragged(far, NUMBERS(huge, 0, 4), huge + 4, huge));
    assert_ok(fill_ragged(near, NUMBERS(0, 0, 4), 4, 0));
    cr_assert_arr_eq(far, near, sizeof far);
    assert_refused(fill_ragged(far, NUMBERS(5, -1, 0), 4, 0), "negative");
    assert_refused(fill_ragged(far, NUMBERS(INT64_MAX, 1, 0), 4, 0), "overflows");
    assert_refused(fill_ragged(far, NUMBERS(1, 1, 1), 4, 0), "add up to 3");
}

Test(draw, an_index_that_overflows_is_refused) {
    float x[1];
    seedd_tensor out = {.data = x, .ndim = 4, .shape = {1, 1, 1, 1}};
    seedd_draw_options options = *OPTIONS(.origin = NUMBERS(0, 0, 0, 0));
    options.global_shape = NUMBERS(1 << 20, 1 << 20, 1 << 20, 1 << 20);
    assert_fails(seedd_generator_uniform(generator, &out, 0, 1, &options), SEEDD_ERROR_LIMIT,
                 "64-bit index");
    options.rows = &(seedd_rows){.count = 1};
    options.global_shape = NUMBERS(1, 1 << 21, 1 << 21, 1 << 22);
    assert_ok(seedd_generator_uniform(generator, &out, 0, 1, &options));
    options.global_shape = NUMBERS(1, 1, (1 << 21) + 1, 1);
    assert_fails(seedd_generator_uniform(generator, &out, 0, 1, &options), SEEDD_ERROR_LIMIT,
                 "axis 2");
}

/* Large enough for threads and for streamed stores, and misaligned. */
enum {
    LARGE = 9000001
};

static bool large_draw_equals(const char *threads, const float *wanted) {
    setenv("SEEDD_THREADS", threads, 1);
    char *memory = calloc(LARGE + 1, sizeof(float));
    bool equal = seedd_generator_normal(generator, VECTOR(memory + 3, SEEDD_F32, LARGE), 0, 1,
                                        OPTIONS(AT(0))) == SEEDD_OK &&
                 memcmp(memory + 3, (const char *)wanted, LARGE * sizeof(float)) == 0;
    free(memory);
    return equal;
}

Test(draw, threads_change_nothing_and_work_after_fork) {
    float *wanted = malloc(LARGE * sizeof(float));
    for (int64_t first = 0; first < LARGE; first += 500000) {
        int64_t count = LARGE - first < 500000 ? LARGE - first : 500000;
        assert_ok(seedd_generator_normal(
            generator, VECTOR(wanted + first, SEEDD_F32, count), 0, 1,
            OPTIONS(.global_shape = NUMBERS(LARGE), .origin = &first, AT(0))));
    }
    cr_assert(large_draw_equals("1", wanted));
    cr_assert(large_draw_equals("7", wanted));
    pid_t child = fork();
    if (child == 0)
        _exit(!large_draw_equals("4", wanted));
    int status = -1;
    waitpid(child, &status, 0);
    cr_assert_eq(status, 0);
    cr_assert_not(large_draw_equals("many", wanted));
    cr_assert_not_null(strstr(seedd_error_message(), "SEEDD_THREADS"));
    free(wanted);
}

/* Odd rows make streamed and staged batches take turns. */
static void draw_rows(bool permutation, const char *in, char *out, int64_t first, int64_t count) {
    const int64_t width = 4999;
    seedd_tensor y = {.data = out + first * width * 8,
                      .dtype = permutation ? SEEDD_I64 : SEEDD_F64,
                      .ndim = 2,
                      .shape = {count, width}};
    seedd_tensor x = y;
    x.data = (char *)in + first * width * 8;
    seedd_rows rows = {.count = count, .first = (uint64_t)first};
    assert_ok(permutation
                  ? seedd_generator_randperm(generator, &y, OPTIONS(.rows = &rows, AT(0)))
                  : seedd_generator_dropout(generator, &x, &y, 0.3, OPTIONS(.rows = &rows, AT(0))));
}

Test(draw, a_streamed_batch_equals_its_parts) {
    const int64_t count = 900;
    const size_t elements = (size_t)count * 4999;
    double *in = malloc(elements * 8);
    char *whole = calloc(elements + 1, 8);
    char *parts = calloc(elements, 8);
    for (size_t i = 0; i < elements; i++)
        in[i] = (double)i + 1;
    for (int permutation = 0; permutation < 2; permutation++) {
        draw_rows(permutation, (char *)in, whole + 5, 0, count);
        for (int64_t first = 0; first < count; first += 10)
            draw_rows(permutation, (char *)in, parts, first, 10);
        cr_assert_eq(memcmp(whole + 5, parts, elements * 8), 0);
    }
    free(parts);
    free(whole);
    free(in);
}

Test(draw, the_launchers_thread_limit_holds_unless_overridden) {
    unsetenv("SEEDD_THREADS");
    setenv("OMP_NUM_THREADS", "1", 1);
    cr_assert_eq(parallel_thread_limit(), 1);
    unsetenv("OMP_NUM_THREADS");
    setenv("SLURM_CPUS_PER_TASK", "1", 1);
    cr_assert_eq(parallel_thread_limit(), 1);
    setenv("SEEDD_THREADS", " 5\r", 1);
    cr_assert_eq(parallel_thread_limit(), 5);
}

Test(draw, the_callers_floating_point_modes_change_nothing_and_are_kept) {
    float usual[500];
    float unusual[500];
    assert_ok(seedd_generator_normal(generator, MATRIX(usual, 5, 100), 0, 1e-38, OPTIONS(AT(0))));
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
#endif
    unsigned modes = FLOAT_MODES_READ() & ~FLOAT_MODES_FLAGS;
    assert_ok(seedd_generator_normal(generator, MATRIX(unusual, 5, 100), 0, 1e-38, OPTIONS(AT(0))));
    cr_assert_eq(FLOAT_MODES_READ() & ~FLOAT_MODES_FLAGS, modes);
    cr_assert_arr_eq(usual, unusual, sizeof usual);
}
