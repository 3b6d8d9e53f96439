/* Sizes and names of the element types. */
#pragma once

#include <seedd/tensor.h>

enum {
    DTYPE_COUNT = SEEDD_I16 + 1
};

static inline int dtype_bytes(seedd_dtype dtype) {
    static const int bytes[DTYPE_COUNT] = {4, 8, 2, 2, 8, 16, 4, 8, 1, 2};
    return bytes[dtype];
}

static inline const char *dtype_name(seedd_dtype dtype) {
    static const char *const names[DTYPE_COUNT] = {"f32",        "f64", "f16", "bf16", "complex64",
                                                   "complex128", "i32", "i64", "u8",   "i16"};
    return names[dtype];
}
