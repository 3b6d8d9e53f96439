#include "client/cli/draw_box.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/draw_numbers.h"
#include "proto/error.h"

static seedd_status read_row_range(char *text, struct row_range *range) {
    char *last = text;
    TRY(read_unsigned("--rows", strsep(&last, ":"), &range->first));
    range->count = 1;
    if (!last)
        return SEEDD_OK;
    uint64_t end = 0;
    TRY(read_unsigned("--rows", last, &end));
    if (end < range->first)
        return FAIL(SEEDD_ERROR_ARGUMENT, "--rows: %s:%s ends before it starts", text, last);
    range->count = end - range->first;
    return SEEDD_OK;
}

static seedd_status read_rows(struct box *box, char *text) {
    box->rows = calloc(strlen(text) + 1, sizeof *box->rows);
    if (!box->rows)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for the rows");
    box->ndim = 1;
    struct row_range *range = box->rows;
    for (char *rest = list_begin(text), *item; (item = list_next(&rest)); range++) {
        TRY(read_row_range(item, range));
        if (range->count > INT64_MAX - box->whole[0])
            return FAIL(SEEDD_ERROR_ARGUMENT, "--rows names 2^63 rows or more");
        box->whole[0] += range->count;
    }
    return range > box->rows ? SEEDD_OK : FAIL(SEEDD_ERROR_ARGUMENT, "--rows is empty");
}

/* A negative place counts from the end. An empty text leaves `*place` as it is. */
static seedd_status read_place(char *text, uint64_t length, uint64_t *place) {
    text = trimmed(text);
    if (!*text)
        return SEEDD_OK;
    bool from_end = *text == '-';
    TRY(read_unsigned("--slice", text + from_end, place));
    if (*place > length)
        return FAIL(SEEDD_ERROR_ARGUMENT, "--slice: %s lies outside an axis of %" PRIu64 " entries",
                    text, length);
    if (from_end && *place > 0)
        *place = length - *place;
    return SEEDD_OK;
}

static seedd_status read_axis_slice(struct box *box, int axis, char *text) {
    uint64_t length = box->whole[axis];
    uint64_t end = length;
    char *last = text;
    if (!*text || strchr(text, ':') != strrchr(text, ':'))
        return FAIL(SEEDD_ERROR_ARGUMENT, "--slice: \"%s\" is neither INDEX nor START:END", text);
    TRY(read_place(strsep(&last, ":"), length, &box->first[axis]));
    box->dropped[axis] = !last;
    if (last)
        TRY(read_place(last, length, &end));
    else if (box->first[axis] < length)
        end = box->first[axis] + 1;
    else
        return FAIL(SEEDD_ERROR_ARGUMENT, "--slice: %s is past the last entry of its axis", text);
    if (end < box->first[axis])
        return FAIL(SEEDD_ERROR_ARGUMENT, "--slice: %s:%s ends before it starts", text, last);
    box->count[axis] = end - box->first[axis];
    return SEEDD_OK;
}

seedd_status box_read(struct box *box, char *shape, char *slice, char *rows) {
    if (rows)
        TRY(read_rows(box, rows));
    int axis = box->ndim;
    int given = 0;
    TRY(read_shape("--shape", shape, box->whole + axis, SEEDD_MAX_DIMS - axis, &given));
    box->ndim += given;
    memcpy(box->count, box->whole, sizeof box->count);
    for (char *rest = slice ? list_begin(slice) : nullptr, *item; (item = list_next(&rest));
         axis++) {
        if (axis == box->ndim)
            return FAIL(SEEDD_ERROR_ARGUMENT, "--slice has more axes than the %d of --shape",
                        given);
        TRY(read_axis_slice(box, axis, item));
    }
    return SEEDD_OK;
}

void box_row_ids(const struct box *box, uint64_t first, size_t count, uint64_t *ids) {
    const struct row_range *range = box->rows;
    for (size_t at = 0; at < count; at++, first++) {
        for (; first >= range->count; range++)
            first -= range->count;
        ids[at] = range->first + first;
    }
}
