/* Criterion assertions on seedd's results. */
#pragma once

#include <criterion/criterion.h>
#include <string.h>

#include <seedd/status.h>

#define assert_ok(call) cr_assert_eq((call), SEEDD_OK, "%s", seedd_error_message())

/* The call fails with `status`, and its message contains `words`. */
#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        seedd_status result = (call);                                                              \
        cr_assert_eq(result, status, "got %s: %s", seedd_status_text(result),                      \
                     seedd_error_message());                                                       \
        cr_assert_not_null(strstr(seedd_error_message(), words), "\"%s\" is not in: %s", words,    \
                           seedd_error_message());                                                 \
    } while (0)

/* The array starts with these values. */
#define assert_values(array, type, ...)                                                            \
    cr_assert_arr_eq(array, ((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))
