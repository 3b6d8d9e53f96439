/* Every kind of draw in every dtype, with parameters that reach each branch of its transform. */
#pragma once

#include <seedd/draw.h>

struct test_draw {
    const char *name;
    unsigned dtypes; /* a bit for each dtype of the output */
    seedd_status (*call)(seedd_generator *generator, const seedd_tensor *in,
                         const seedd_tensor *out, const double *parameters,
                         const seedd_draw_options *options);
    double parameters[4];
    enum {
        READS_NOTHING,
        READS_SAME_DTYPE,
        READS_F32
    } reads;
    bool is_permutation, has_ties;
};

extern const struct test_draw test_draws[];
extern const size_t test_draw_count;
