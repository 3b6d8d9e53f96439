/* The lengths of the pieces of a packed buffer. */
#pragma once

#include <inttypes.h>
#include <stdckdint.h>

#include "proto/error.h"

struct lengths_summary {
    int64_t total, longest;
};

/* Refuses a negative length or a total that overflows. `piece` names one in errors. */
static inline seedd_status lengths_check(const int64_t *lengths, int64_t count, const char *piece,
                                         struct lengths_summary *summary) {
    int64_t total = 0;
    int64_t longest = 0;
    for (int64_t at = 0; at < count; at++) {
        if (lengths[at] < 0)
            return FAIL(SEEDD_ERROR_ARGUMENT, "%s %" PRId64 " has the negative length %" PRId64,
                        piece, at, lengths[at]);
        if (ckd_add(&total, total, lengths[at]))
            return FAIL(SEEDD_ERROR_ARGUMENT,
                        "the sum of the lengths overflows 64 bits at %s %" PRId64, piece, at);
        longest = lengths[at] > longest ? lengths[at] : longest;
    }
    *summary = (struct lengths_summary){total, longest};
    return SEEDD_OK;
}
