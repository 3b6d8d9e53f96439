/* Cuts a plan into runs, in an order that suits the memory. The order never changes a value. */
#include "kernels/cpu/walk.h"

#include <stdlib.h>
#include <sys/param.h>

#include "kernels/cpu/batch.h"

enum {
    /* Blocks in one run of a tile, so that a batch spans 32 runs: a cache line or more of each
     * column. */
    TILE_BLOCKS = BATCH_BLOCKS / 32,
    /* Runs of up to this many blocks are added together, and never split. */
    SHORT_BLOCKS = BATCH_BLOCKS / 16
};

struct share {
    int part, parts;
};

/* Inner boundaries are round numbers, so that parts seldom split a block or a cache line. */
static int64_t share_boundary(int64_t total, int part, int parts) {
    return part == parts ? total : total / parts * part / CACHE_LINE * CACHE_LINE;
}

static void walk_box(struct batch *batch, const struct box *box, struct share share) {
    const int last = box->rank - 1;
    const struct box_axis *run = &box->axes[last];
    int64_t total = 1;
    for (int axis = 0; axis <= last; axis++)
        total *= box->axes[axis].length;
    int64_t before = share_boundary(total, share.part, share.parts);
    int64_t left = share_boundary(total, share.part + 1, share.parts) - before;

    int64_t position[SEEDD_MAX_DIMS + 2] = {};
    struct place at = box->start;
    for (int axis = last; axis >= 0 && before > 0; before /= box->axes[axis--].length) {
        position[axis] = before % box->axes[axis].length;
        at = place_moved(at, &box->axes[axis].step, position[axis]);
    }
    bool short_runs = last > 0 && run->length <= (int64_t)SHORT_BLOCKS << batch->runs.shift;
    for (int64_t skipped = position[last]; left > 0; skipped = 0) {
        if (short_runs && skipped == 0 && left >= run->length) {
            const struct box_axis *across = &box->axes[last - 1];
            int64_t count = MIN(across->length - position[last - 1], left / run->length);
            batch_add_runs(batch, at, &across->step, count, run->length);
            left -= count * run->length;
            position[last - 1] += count - 1;
            at = place_moved(at, &across->step, count - 1);
        } else {
            int64_t length = MIN(run->length - skipped, left);
            batch_add(batch, at, (uint64_t)length);
            left -= length;
            at = place_moved(at, &run->step, -skipped);
        }
        for (int axis = last - 1; axis >= 0; axis--) {
            const struct box_axis *outer = &box->axes[axis];
            if (++position[axis] < outer->length) {
                at = place_moved(at, &outer->step, 1);
                break;
            }
            position[axis] = 0;
            at = place_moved(at, &outer->step, 1 - outer->length);
        }
    }
}

/* The axis along which memory is closest together, in the output or else in the input. */
static int nearest_axis(const struct box *box) {
    int last = box->rank - 1;
    int in_out = last;
    int in_in = last;
    for (int axis = 0; axis < last; axis++) {
        const struct place *step = &box->axes[axis].step;
        if (llabs(step->out) < llabs(box->axes[in_out].step.out))
            in_out = axis;
        if (step->in != 0 && llabs(step->in) < llabs(box->axes[in_in].step.in))
            in_in = axis;
    }
    return in_out != last ? in_out : in_in;
}

/* When runs go across memory, as in a transposed tensor, cuts them short and takes neighbours in
 * memory one after another. */
static void walk_tiled(struct batch *batch, const struct box *box, struct share share) {
    const int last = box->rank - 1;
    const int nearest = nearest_axis(box);
    if (nearest == last) {
        walk_box(batch, box, share);
        return;
    }
    const struct box_axis *run = &box->axes[last];
    const int64_t width = (int64_t)TILE_BLOCKS << batch->runs.shift;
    struct box tiles = *box;
    tiles.rank++;
    tiles.axes[nearest] = box->axes[last - 1];
    tiles.axes[last - 1] =
        (struct box_axis){run->length / width, place_moved((struct place){}, &run->step, width)};
    tiles.axes[last] = box->axes[nearest];
    tiles.axes[last + 1] = (struct box_axis){width, run->step};
    walk_box(batch, &tiles, share);

    tiles.start = place_moved(tiles.start, &run->step, run->length - run->length % width);
    tiles.axes[last - 1].length = 1;
    tiles.axes[last + 1].length = run->length % width;
    walk_box(batch, &tiles, share);
}

/* Each sample is a box of its own, whose first axis has the sample's length. */
static void walk_ragged(struct batch *batch, struct share share) {
    const struct draw_plan *plan = batch->plan;
    const struct plan_rows *rows = &plan->rows;
    const struct box_axis *packed = &plan->box.axes[0];
    int64_t entry = share_boundary(packed->length, share.part, share.parts);
    int64_t end = share_boundary(packed->length, share.part + 1, share.parts);
    struct box box = plan->box;
    for (int64_t sample = 0, start = -rows->first_entry; entry < end;
         start += rows->lengths[sample++]) {
        int64_t stop = MIN(start + rows->lengths[sample], end);
        if (stop <= entry)
            continue;
        struct place at = place_moved(plan->box.start, &packed->step, entry);
        at.index -= (uint64_t)start * packed->step.index;
        at.sample = sample;
        if (box.rank == 1) {
            batch_add(batch, at, (uint64_t)(stop - entry));
        } else {
            box.start = at;
            box.axes[0].length = stop - entry;
            walk_tiled(batch, &box, (struct share){0, 1});
        }
        entry = stop;
    }
}

void walk_part(const struct draw_plan *plan, enum isa isa, int part, int parts) {
    struct batch batch;
    batch_start(&batch, plan, isa);
    if (plan->rows.lengths)
        walk_ragged(&batch, (struct share){part, parts});
    else
        walk_tiled(&batch, &plan->box, (struct share){part, parts});
    batch_finish(&batch);
}
