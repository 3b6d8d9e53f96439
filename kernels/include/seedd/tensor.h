/* A view of the caller's memory. seedd never owns it. */
#ifndef SEEDD_TENSOR_H
#define SEEDD_TENSOR_H

#include <stdint.h>

#define SEEDD_MAX_DIMS 8

typedef enum seedd_dtype {
    SEEDD_F32 = 0,
    SEEDD_F64 = 1,
    SEEDD_F16 = 2,
    SEEDD_BF16 = 3,
    SEEDD_COMPLEX64 = 4,
    SEEDD_COMPLEX128 = 5,
    SEEDD_I32 = 6,
    SEEDD_I64 = 7,
    SEEDD_U8 = 8, /* also bool, and any other one-byte type that is only copied */
    SEEDD_I16 = 9
} seedd_dtype;

typedef enum seedd_device_type {
    SEEDD_HOST = 0,
    SEEDD_CUDA = 1
} seedd_device_type;

typedef struct seedd_device {
    seedd_device_type type;
    int32_t index;
} seedd_device;

/* Zeroed fields mean f32, host memory and row-major order, so a matrix is
 * `{.data = w, .ndim = 2, .shape = {rows, columns}}`. */
typedef struct seedd_tensor {
    void *data; /* the element at coordinates (0, ..., 0); host memory needs no alignment */
    seedd_dtype dtype;
    seedd_device device;
    int32_t ndim;
    int64_t shape[SEEDD_MAX_DIMS];
    const int64_t *strides; /* in elements, of either sign; NULL for row-major */
} seedd_tensor;

#endif
