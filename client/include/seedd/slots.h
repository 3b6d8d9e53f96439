/* Finds the way around a buffer that packs `count` slots of different lengths, one after another.
 * Lengths count rows, and every array is in host memory. To fill such a buffer, see seedd_rows. */
#ifndef SEEDD_SLOTS_H
#define SEEDD_SLOTS_H

#include <stdint.h>

#include <seedd/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Where each slot starts, in rows and in bytes. Each output has count + 1 entries, the last of
 * which is the total, or is NULL. */
seedd_status seedd_slots_starts(const int64_t *lengths, int64_t count, int64_t bytes_per_row,
                                int64_t *row_starts, int64_t *byte_starts);

/* For `rows` rows of the buffer from row `first` on: the slot that holds each, and its index in
 * that slot. Each output has `rows` entries, or is NULL. */
seedd_status seedd_slots_indices(const int64_t *lengths, int64_t count, int64_t first, int64_t rows,
                                 int64_t *slots, int64_t *indices);

#ifdef __cplusplus
}
#endif

#endif
