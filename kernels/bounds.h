/* The values that a floating-point dtype can hold, as doubles. */
#pragma once

#include <seedd/tensor.h>

double dtype_largest(seedd_dtype dtype);

/* The nearest finite value on that side of x; an infinity if there is none. */
double dtype_round_down(seedd_dtype dtype, double x);
double dtype_round_up(seedd_dtype dtype, double x);

/* The dtype that its transforms compute in: f32 or f64. */
static inline seedd_dtype dtype_working(seedd_dtype dtype) {
    return dtype == SEEDD_F64 || dtype == SEEDD_COMPLEX128 ? SEEDD_F64 : SEEDD_F32;
}
