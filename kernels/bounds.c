#include "kernels/bounds.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

static const struct {
    double largest, least_step;
    double step_at_one;
} formats[] = {
    [SEEDD_F32] = {FLT_MAX, 0x1p-149, 0x1p-23},
    [SEEDD_F64] = {DBL_MAX, 0x1p-1074, 0x1p-52},
    [SEEDD_F16] = {65504, 0x1p-24, 0x1p-10},
    [SEEDD_BF16] = {0x1.fep127, 0x1p-133, 0x1p-7},
};

double dtype_largest(seedd_dtype dtype) {
    return formats[dtype].largest;
}

static double power_of_two_within(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits &= UINT64_C(0x7ff) << 52;
    memcpy(&x, &bits, sizeof x);
    return x;
}

double dtype_round_down(seedd_dtype dtype, double x) {
    if (x >= formats[dtype].largest)
        return formats[dtype].largest;
    if (x < -formats[dtype].largest)
        return -INFINITY;
    if (dtype == SEEDD_F64)
        return x;
    double step = power_of_two_within(x) * formats[dtype].step_at_one;
    step = step > formats[dtype].least_step ? step : formats[dtype].least_step;
    return floor(x / step) * step;
}

double dtype_round_up(seedd_dtype dtype, double x) {
    return -dtype_round_down(dtype, -x);
}
