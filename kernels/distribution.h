/* What to draw, in the caller's terms. */
#pragma once

#include <stdint.h>

#include "kernels/kind.h"

/* Each kind reads only its own fields. */
struct distribution {
    enum draw_kind kind;
    double low, high;                  /* uniform, trunc_normal */
    double mean, mean_imaginary, std;  /* normal, trunc_normal */
    double rate;                       /* exponential */
    double p;                          /* bernoulli, dropout */
    int64_t integer_low, integer_high; /* randint */
    uint64_t n, first;                 /* permutation */
};
