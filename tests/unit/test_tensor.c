#include "client/tensor.h"
#include "tests/support/expect.h"

TestSuite(tensor, .timeout = 60);

static float data[64];

static seedd_status check_writable(const int64_t *strides) {
    seedd_tensor tensor = {.data = data + 32, .ndim = 2, .shape = {3, 4}, .strides = strides};
    struct tensor_extent extent;
    assert_ok(tensor_check(&tensor, "out", &extent));
    return tensor_check_writable(&tensor, "out", &extent);
}

Test(tensor, views_that_repeat_an_address_are_not_writable) {
    assert_ok(check_writable((int64_t[]){1, 3}));
    assert_ok(check_writable((int64_t[]){-8, 2}));
    assert_fails(check_writable((int64_t[]){0, 1}), SEEDD_ERROR_ARGUMENT, "overlap");
    assert_fails(check_writable((int64_t[]){3, 1}), SEEDD_ERROR_ARGUMENT, "overlap");
}

Test(tensor, sizes_that_overflow_are_refused_unless_an_axis_is_empty) {
    seedd_tensor tensor = {.data = data, .ndim = 3, .shape = {1, INT64_C(1) << 40, 1 << 30}};
    struct tensor_extent extent;
    assert_fails(tensor_check(&tensor, "out", &extent), SEEDD_ERROR_ARGUMENT, "overflows");
    tensor.shape[0] = 0;
    assert_ok(tensor_check(&tensor, "out", &extent));
    cr_assert_eq(extent.elements, 0);
}

Test(tensor, a_shard_stays_inside_its_tensor) {
    seedd_tensor tensor = {.data = data, .ndim = 1, .shape = {4}};
    assert_ok(tensor_check_shard(&tensor, "out", (int64_t[]){7}, (int64_t[]){3}));
    assert_fails(tensor_check_shard(&tensor, "out", (int64_t[]){7}, (int64_t[]){4}),
                 SEEDD_ERROR_ARGUMENT, "outside");
    assert_fails(tensor_check_shard(&tensor, "out", (int64_t[]){7}, nullptr), SEEDD_ERROR_ARGUMENT,
                 "both");
}
