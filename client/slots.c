#include <seedd/slots.h>

#include <inttypes.h>

#include "client/lengths.h"
#include "proto/error.h"

static seedd_status add_up(const int64_t *lengths, int64_t count, int64_t *total) {
    if (count < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the count of slots, %" PRId64 ", is negative", count);
    if (count > 0 && !lengths)
        return FAIL(SEEDD_ERROR_ARGUMENT, "there are %" PRId64 " slots, but lengths is NULL",
                    count);
    struct lengths_summary summary;
    TRY(lengths_check(lengths, count, "slot", &summary));
    *total = summary.total;
    return SEEDD_OK;
}

seedd_status seedd_slots_starts(const int64_t *lengths, int64_t count, int64_t bytes_per_row,
                                int64_t *row_starts, int64_t *byte_starts) {
    int64_t total = 0;
    TRY(add_up(lengths, count, &total));
    if (bytes_per_row < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "bytes_per_row, %" PRId64 ", is negative", bytes_per_row);
    if (bytes_per_row > 0 && total > INT64_MAX / bytes_per_row)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "the size of %" PRId64 " rows of %" PRId64 " bytes overflows 64 bits", total,
                    bytes_per_row);
    for (int64_t slot = 0, start = 0; slot <= count; slot++) {
        int64_t length = slot < count ? lengths[slot] : 0;
        if (row_starts)
            row_starts[slot] = start;
        if (byte_starts)
            byte_starts[slot] = start * bytes_per_row;
        start += length;
    }
    return SEEDD_OK;
}

seedd_status seedd_slots_indices(const int64_t *lengths, int64_t count, int64_t first, int64_t rows,
                                 int64_t *slots, int64_t *indices) {
    int64_t total = 0;
    TRY(add_up(lengths, count, &total));
    if (first < 0 || rows < 0 || first > total - rows)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "%" PRId64 " rows from row %" PRId64 " lie outside the slots' %" PRId64 " rows",
                    rows, first, total);
    for (int64_t slot = 0, done = 0; done < rows; slot++) {
        if (first >= lengths[slot]) {
            first -= lengths[slot];
            continue;
        }
        int64_t run = lengths[slot] - first < rows - done ? lengths[slot] - first : rows - done;
        for (int64_t i = 0; slots && i < run; i++)
            slots[done + i] = slot;
        for (int64_t i = 0; indices && i < run; i++)
            indices[done + i] = first + i;
        done += run;
        first = 0;
    }
    return SEEDD_OK;
}
