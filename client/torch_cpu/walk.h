/* Visits a tensor's elements in PyTorch's order: the axis with the smallest stride runs fastest. */
#pragma once

#include <stddef.h>

#include <seedd/tensor.h>

struct walk {
    char *at; /* the next element */
    int bytes;
    int axes; /* fastest first, and merged where they can be */
    int64_t lengths[SEEDD_MAX_DIMS], strides[SEEDD_MAX_DIMS], coordinates[SEEDD_MAX_DIMS];
};

/* `strides` locate the tensor's elements, and `order`, the strides of a tensor of the same shape,
 * rank its axes. */
struct walk walk_start(const seedd_tensor *tensor, const int64_t *strides, const int64_t *order);

/* Passes the next `count` elements and returns them if they are consecutive; else returns NULL. */
void *walk_take(struct walk *walk, size_t count);

/* Copy the next `count` elements to or from consecutive memory. */
void walk_gather(struct walk *walk, void *to, size_t count);
void walk_scatter(struct walk *walk, void *from, size_t count);
