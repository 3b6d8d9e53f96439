#include "client/cli/draw_pieces.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/cli/draw_file.h"
#include "client/generator/generator.h"
#include "kernels/dtype.h"
#include "proto/error.h"

enum {
    PIECE_ELEMENTS = 1 << 16
};

struct cursor {
    const struct order *order;
    bool sequential;
    uint64_t offset;
    uint64_t at[SEEDD_MAX_DIMS];     /* within the box */
    uint64_t stride[SEEDD_MAX_DIMS]; /* the shape of a full piece */
    size_t elements;                 /* in the latest piece */
    void *values;
    float input[PIECE_ELEMENTS];
    uint64_t ids[PIECE_ELEMENTS];
};

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

/* A piece takes whole inner axes and part of the next, so pieces follow in row-major order. */
static seedd_status plan_pieces(struct cursor *cursor) {
    const struct order *order = cursor->order;
    const struct box *box = &order->box;
    bool permutes = order->kind->permutes;
    if (permutes && box->ndim != (box->rows ? 2 : 1))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the --shape of a permutation is one number, its length");
    /* PyTorch's shuffle has no pieces. */
    uint64_t room = cursor->sequential && permutes ? UINT64_MAX : PIECE_ELEMENTS;
    size_t elements = 1;
    for (int axis = box->ndim - 1; axis >= 0; axis--) {
        if (!permutes && box->whole[axis] > INT64_MAX)
            return FAIL(SEEDD_ERROR_ARGUMENT, "an axis of --shape must be shorter than 2^63");
        uint64_t fits = smaller(box->count[axis], room);
        cursor->stride[axis] = fits > 0 ? fits : 1;
        room /= cursor->stride[axis];
        elements *= cursor->stride[axis];
    }
    cursor->values = reallocarray(nullptr, elements, dtype_bytes(order->dtype));
    return cursor->values ? SEEDD_OK
                          : FAIL(SEEDD_ERROR_MEMORY, "no memory for %zu values", elements);
}

static seedd_status draw_piece(struct cursor *cursor) {
    const struct order *order = cursor->order;
    const struct box *box = &order->box;
    struct piece piece = {.generator = order->generator,
                          .kind = order->kind,
                          .parameters = order->parameters,
                          .out = {.data = cursor->values, .dtype = order->dtype, .ndim = box->ndim},
                          .elements = 1,
                          .input = cursor->input,
                          .options.size = sizeof piece.options};
    int64_t whole[SEEDD_MAX_DIMS];
    int64_t origin[SEEDD_MAX_DIMS];
    for (int axis = 0; axis < box->ndim; axis++) {
        piece.length = box->whole[axis];
        piece.first = box->first[axis] + cursor->at[axis];
        whole[axis] = (int64_t)piece.length;
        origin[axis] = (int64_t)piece.first;
        piece.out.shape[axis] =
            (int64_t)smaller(cursor->stride[axis], box->count[axis] - cursor->at[axis]);
        piece.elements *= piece.out.shape[axis];
    }
    seedd_rows rows = {.count = piece.out.shape[0], .ids = cursor->ids};
    if (box->rows) {
        box_row_ids(box, cursor->at[0], rows.count, cursor->ids);
        piece.options.rows = &rows;
    }
    if (!cursor->sequential) {
        piece.options.global_shape = whole;
        piece.options.origin = origin;
        piece.options.offset = &cursor->offset;
    }
    cursor->elements = piece.elements;
    return order->kind->draw(&piece);
}

/* False after the draw's last piece, and then the cursor is back at its first. */
static bool next_piece(struct cursor *cursor) {
    const struct box *box = &cursor->order->box;
    for (int axis = box->ndim - 1; axis >= 0 && cursor->elements > 0; axis--) {
        if (box->count[axis] - cursor->at[axis] > cursor->stride[axis]) {
            cursor->at[axis] += cursor->stride[axis];
            return true;
        }
        cursor->at[axis] = 0;
    }
    return false;
}

/* The first piece has been drawn. */
static seedd_status write_draws(struct cursor *cursor, FILE *file) {
    const struct order *order = cursor->order;
    if (order->format >= FORMAT_NPY && isatty(fileno(file)))
        return FAIL(SEEDD_ERROR_ARGUMENT, "binary output would garble the terminal: pipe it");
    uint64_t shape[SEEDD_MAX_DIMS];
    struct array_writer writer = {file, order->format, order->dtype, .shape = shape};
    for (int axis = 0; axis < order->box.ndim; axis++) {
        if (!order->box.dropped[axis])
            shape[writer.ndim++] = order->box.count[axis];
    }
    array_begin(&writer);
    while (!ferror(file)) {
        array_write(&writer, cursor->values, cursor->elements);
        if (!next_piece(cursor)) {
            array_end(&writer);
            if (!order->endless || cursor->elements == 0 || cursor->offset++ == UINT64_MAX)
                break;
            writer.written = 0;
            array_begin(&writer);
        }
        if (!ferror(file))
            TRY(draw_piece(cursor));
    }
    return SEEDD_OK;
}

static seedd_status run(struct cursor *cursor) {
    TRY(plan_pieces(cursor));
    /* The library checks the whole draw at its first piece, so a bad one writes nothing. */
    seedd_status status = draw_piece(cursor);
    /* A shape past the index's limits is wrong usage, like any other impossible option. */
    TRY(status == SEEDD_ERROR_LIMIT ? SEEDD_ERROR_ARGUMENT : status);
    FILE *file = nullptr;
    TRY(output_open(cursor->order->path, &file));
    return output_close(file, write_draws(cursor, file));
}

seedd_status pieces_write(const struct order *order) {
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a piece of the draw");
    cursor->order = order;
    cursor->sequential = generator_engine(order->generator) == SEEDD_ENGINE_TORCH_CPU;
    cursor->offset = order->offset;
    seedd_status status = run(cursor);
    free(cursor->values);
    free(cursor);
    return status;
}
