/* Checks a caller's tensor and works out what every user of one needs. */
#pragma once

#include <seedd/status.h>
#include <seedd/tensor.h>

struct tensor_extent {
    int64_t elements;
    int64_t strides[SEEDD_MAX_DIMS]; /* in elements, also when the tensor gave none */
    bool row_major;
    uintptr_t begin, end; /* the bytes that it touches lie in between; equal when it is empty */
};

/* `role` names the tensor in messages. */
seedd_status tensor_check(const seedd_tensor *tensor, const char *role,
                          struct tensor_extent *extent);

/* Refuses a tensor that may hold one address twice, such as an expanded view. */
seedd_status tensor_check_writable(const seedd_tensor *tensor, const char *role,
                                   const struct tensor_extent *extent);

/* Refuses a shard that is half described or reaches outside its tensor. Both may be NULL. */
seedd_status tensor_check_shard(const seedd_tensor *tensor, const char *role,
                                const int64_t *global_shape, const int64_t *origin);
