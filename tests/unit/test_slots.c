#include <seedd/slots.h>

#include "tests/support/expect.h"

TestSuite(slots, .timeout = 60);

static const int64_t with_empty[] = {0, 3, 0, 0, 2, 1, 0};

Test(slots, a_slot_starts_at_the_sum_of_the_lengths_before_it) {
    int64_t rows[8];
    int64_t bytes[8];
    assert_ok(seedd_slots_starts(with_empty, 7, 12, rows, nullptr));
    assert_ok(seedd_slots_starts(with_empty, 7, 12, nullptr, bytes));
    assert_values(rows, int64_t, 0, 0, 3, 3, 3, 5, 6, 6);
    assert_values(bytes, int64_t, 0, 0, 36, 36, 36, 60, 72, 72);
}

Test(slots, every_window_is_a_slice_of_the_whole) {
    const int64_t all_slots[] = {1, 1, 1, 4, 4, 5};
    const int64_t all_indices[] = {0, 1, 2, 0, 1, 0};
    for (int64_t first = 0; first <= 6; first++) {
        for (int64_t rows = 0; first + rows <= 6; rows++) {
            int64_t slots[7];
            int64_t indices[7];
            slots[rows] = indices[rows] = -1;
            assert_ok(seedd_slots_indices(with_empty, 7, first, rows, slots, nullptr));
            assert_ok(seedd_slots_indices(with_empty, 7, first, rows, nullptr, indices));
            cr_assert_arr_eq(slots, all_slots + first, rows * sizeof *slots);
            cr_assert_arr_eq(indices, all_indices + first, rows * sizeof *slots);
            cr_assert(slots[rows] == -1 && indices[rows] == -1);
        }
    }
}

Test(slots, there_may_be_none) {
    int64_t total = -1;
    assert_ok(seedd_slots_starts(nullptr, 0, 4, &total, nullptr));
    cr_assert_eq(total, 0);
    assert_ok(seedd_slots_indices(nullptr, 0, 0, 0, nullptr, nullptr));
}

Test(slots, totals_pass_32_bits) {
    const int64_t big = INT64_C(1) << 32;
    const int64_t lengths[] = {big + 2, 0, 3 * big};
    int64_t rows[4];
    int64_t bytes[4];
    assert_ok(seedd_slots_starts(lengths, 3, 8, rows, bytes));
    assert_values(rows, int64_t, 0, big + 2, big + 2, 4 * big + 2);
    assert_values(bytes, int64_t, 0, 8 * big + 16, 8 * big + 16, 32 * big + 16);
    int64_t slots[4];
    int64_t indices[4];
    assert_ok(seedd_slots_indices(lengths, 3, big - 1, 4, slots, indices));
    assert_values(slots, int64_t, 0, 0, 0, 2);
    assert_values(indices, int64_t, big - 1, big, big + 1, 0);
}

Test(slots, bad_lengths_are_refused_before_anything_is_written) {
    int64_t out[3] = {7, 7, 7};
    const int64_t negative[] = {2, -1};
    const int64_t huge[] = {INT64_MAX, 1};
    assert_fails(seedd_slots_starts(negative, 2, 1, out, nullptr), SEEDD_ERROR_ARGUMENT,
                 "slot 1 has the negative length -1");
    assert_fails(seedd_slots_indices(negative, 2, 0, 1, out, nullptr), SEEDD_ERROR_ARGUMENT,
                 "slot 1");
    assert_fails(seedd_slots_starts(huge, 2, 1, out, nullptr), SEEDD_ERROR_ARGUMENT, "overflows");
    assert_fails(seedd_slots_starts(huge, 1, 2, nullptr, out), SEEDD_ERROR_ARGUMENT, "overflows");
    assert_fails(seedd_slots_starts(huge, 1, -1, out, nullptr), SEEDD_ERROR_ARGUMENT,
                 "bytes_per_row");
    assert_fails(seedd_slots_starts(huge, -1, 1, out, nullptr), SEEDD_ERROR_ARGUMENT, "negative");
    assert_fails(seedd_slots_starts(nullptr, 1, 1, out, nullptr), SEEDD_ERROR_ARGUMENT, "NULL");
    assert_values(out, int64_t, 7, 7, 7);
    assert_ok(seedd_slots_starts(huge, 1, 1, nullptr, out));
    assert_values(out, int64_t, 0, INT64_MAX);
}

Test(slots, a_window_stays_inside_the_buffer) {
    const int64_t windows[][2] = {{4, 3}, {-1, 2}, {0, -1}, {7, 0}, {INT64_MAX, INT64_MAX}};
    for (size_t i = 0; i < sizeof windows / sizeof *windows; i++)
        assert_fails(
            seedd_slots_indices(with_empty, 7, windows[i][0], windows[i][1], nullptr, nullptr),
            SEEDD_ERROR_ARGUMENT, "outside");
}
