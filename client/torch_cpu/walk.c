#include "client/torch_cpu/walk.h"

#include <string.h>

#include "kernels/dtype.h"
#include "kernels/unaligned.h"

struct walk walk_start(const seedd_tensor *tensor, const int64_t *strides, const int64_t *order) {
    int sorted[SEEDD_MAX_DIMS];
    int count = 0;
    for (int axis = 0; axis < tensor->ndim; axis++) {
        if (tensor->shape[axis] == 1)
            continue;
        int place = count++;
        for (; place > 0 && order[sorted[place - 1]] > order[axis]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = axis;
    }
    int bytes = dtype_bytes(tensor->dtype);
    struct walk walk = {.at = tensor->data, .bytes = bytes, .lengths = {1}, .strides = {bytes}};
    for (int i = 0; i < count; i++) {
        int64_t length = tensor->shape[sorted[i]];
        int64_t stride = strides[sorted[i]] * bytes;
        int last = walk.axes - 1;
        if (last >= 0 && stride == walk.strides[last] * walk.lengths[last]) {
            walk.lengths[last] *= length;
        } else {
            walk.lengths[walk.axes] = length;
            walk.strides[walk.axes++] = stride;
        }
    }
    return walk;
}

static int64_t left_in_run(const struct walk *walk) {
    return walk->lengths[0] - walk->coordinates[0];
}

/* By no more than is left in the run. After the last element it returns to the first. */
static void step(struct walk *walk, int64_t count) {
    for (int axis = 0; axis < walk->axes; axis++, count = 1) {
        if (walk->coordinates[axis] + count < walk->lengths[axis]) {
            walk->coordinates[axis] += count;
            walk->at += count * walk->strides[axis];
            return;
        }
        walk->at -= walk->coordinates[axis] * walk->strides[axis];
        walk->coordinates[axis] = 0;
    }
}

void *walk_take(struct walk *walk, size_t count) {
    if (walk->strides[0] != walk->bytes || left_in_run(walk) < (int64_t)count)
        return nullptr;
    char *first = walk->at;
    step(walk, (int64_t)count);
    return first;
}

static void copy_run(char *to, int64_t to_stride, const char *from, int64_t from_stride, int bytes,
                     int64_t count) {
    if (to_stride == from_stride) {
        memcpy(to, from, count * bytes);
        return;
    }
    for (int64_t i = 0; i < count; i++)
        store_integer(to + i * to_stride, 0, bytes, load_integer(from + i * from_stride, 0, bytes));
}

static void copy(struct walk *walk, char *packed, int64_t count, bool gather) {
    while (count > 0) {
        int64_t run = count < left_in_run(walk) ? count : left_in_run(walk);
        if (gather)
            copy_run(packed, walk->bytes, walk->at, walk->strides[0], walk->bytes, run);
        else
            copy_run(walk->at, walk->strides[0], packed, walk->bytes, walk->bytes, run);
        step(walk, run);
        packed += run * walk->bytes;
        count -= run;
    }
}

void walk_gather(struct walk *walk, void *to, size_t count) {
    copy(walk, to, (int64_t)count, true);
}

void walk_scatter(struct walk *walk, void *from, size_t count) {
    copy(walk, from, (int64_t)count, false);
}
