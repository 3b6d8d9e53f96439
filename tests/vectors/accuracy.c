/* Measures each transform against long double arithmetic on the same words. It fails if an error
 * passes the bound that docs/quality.md states. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/backend.h"

enum {
    CHUNK = 1024
};

struct measured {
    const char *name;
    struct distribution distribution;
    seedd_dtype dtype;
    double unit_floor; /* errors are in ulp of the value, or of this if it is larger */
    double bound;
};

static long double tail_mass(long double z) {
    return erfcl(z * M_SQRT1_2l) / 2;
}

/* One Newton step from the value found, which is already within a few ulp. */
static long double exact_truncated(const struct distribution *d, long double u, long double rest,
                                   long double found) {
    long double side = found > 0 ? 1 : -1;
    long double wanted = rest * tail_mass(side * d->low) + u * tail_mass(side * d->high);
    long double density = expl(-found * found / 2) / sqrtl(2 * M_PIl);
    return found + side * (tail_mass(side * found) - wanted) / density;
}

static long double exact(const struct distribution *d, const uint64_t *words, size_t i, int bits,
                         long double found) {
    uint64_t top = UINT64_C(1) << (bits - 1);
    uint64_t numerator = words[d->kind == KIND_NORMAL ? i & ~(size_t)1 : i] >> 1 | 1;
    long double u = (long double)numerator / top;
    if (d->kind == KIND_EXPONENTIAL)
        return -logl(u);
    if (d->kind == KIND_TRUNC_NORMAL)
        return exact_truncated(d, u, (long double)(top - numerator) / top, found);
    uint64_t angular = words[i | 1];
    long double angle = (long double)(int64_t)((angular ^ top) - top) / top * M_PI_4l;
    long double turn = (angular >> 1 ^ i) & 1 ? sinl(angle) : cosl(angle);
    return sqrtl(-2 * logl(u)) * (angular & 1 ? -turn : turn);
}

/* Half the words are pushed towards the ends and the middle, where transforms are hardest. */
static uint64_t any_word(int bits) {
    uint64_t word = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();
    if (lrand48() % 2)
        word = (uint64_t)((int64_t)word >> lrand48() % bits) ^ (uint64_t)(lrand48() % 2) << 63;
    return word >> (64 - bits);
}

static double worst_error(const struct measured *m, long chunks, double *largest) {
    struct recipe recipe;
    if (recipe_prepare(&m->distribution, m->dtype, &recipe))
        return INFINITY;
    transform_function *transform = backend_transform(backend_for(isa_selected()), &recipe);
    int bits = 128 >> recipe.block_shift;
    double worst = 0;
    while (chunks-- > 0) {
        uint64_t words[CHUNK];
        char random[8 * CHUNK];
        union {
            float singles[CHUNK];
            double doubles[CHUNK];
        } out;
        for (size_t i = 0; i < CHUNK; i++) {
            words[i] = any_word(bits);
            memcpy(random + i * (size_t)bits / 8, &words[i], (size_t)bits / 8);
        }
        transform(&recipe.parameters, random, nullptr, &out, CHUNK);
        for (size_t i = 0; i < CHUNK; i++) {
            double found = m->dtype == SEEDD_F32 ? out.singles[i] : out.doubles[i];
            long double wanted = exact(&m->distribution, words, i, bits, found);
            int exponent = ilogbl(fmaxl(fabsl(wanted), m->unit_floor));
            long double ulp = ldexpl(1, exponent - (m->dtype == SEEDD_F32 ? 23 : 52));
            double error = (double)(fabsl(found - wanted) / ulp);
            worst = isnan(error) ? INFINITY : fmax(worst, error);
            *largest = fmax(*largest, fabs(found));
        }
    }
    return worst;
}

#define TRUNCATED(a, b) {.kind = KIND_TRUNC_NORMAL, .std = 1, .low = (a), .high = (b)}

int main(int argc, char **argv) {
    const struct distribution normal = {.kind = KIND_NORMAL, .std = 1};
    const struct distribution exponential = {.kind = KIND_EXPONENTIAL, .rate = 1};
    const struct measured all[] = {
        {"normal f32", normal, SEEDD_F32, 1e-30, 6},
        {"normal f64", normal, SEEDD_F64, 1e-60, 6},
        {"exponential f32", exponential, SEEDD_F32, 0, 2},
        {"exponential f64", exponential, SEEDD_F64, 0, 2},
        {"truncated f32 [-2, 2]", TRUNCATED(-2, 2), SEEDD_F32, 1, 6},
        {"truncated f32 unbounded", TRUNCATED(-INFINITY, INFINITY), SEEDD_F32, 1, 6},
        {"truncated f32 [0.6, inf)", TRUNCATED(0.6, INFINITY), SEEDD_F32, 1, 6},
        {"truncated f32 [3, 4]", TRUNCATED(3, 4), SEEDD_F32, 1, 1},
        {"truncated f64 [-2, 2]", TRUNCATED(-2, 2), SEEDD_F64, 1, 8},
        {"truncated f64 unbounded", TRUNCATED(-INFINITY, INFINITY), SEEDD_F64, 1, 8},
        {"truncated f64 [0.6, inf)", TRUNCATED(0.6, INFINITY), SEEDD_F64, 1, 8},
        {"truncated f64 [-90, -40]", TRUNCATED(-90, -40), SEEDD_F64, 1, 8},
    };
    long chunks = argc > 1 ? strtol(argv[1], nullptr, 10) / CHUNK : 64;
    bool within = chunks > 0;
    printf("%-26s %10s %6s %12s\n", "transform", "worst ulp", "bound", "largest |x|");
    for (const struct measured *m = all; m < all + sizeof all / sizeof *all; m++) {
        double largest = 0;
        double error = worst_error(m, chunks, &largest);
        printf("%-26s %10.2f %6g %12.2f\n", m->name, error, m->bound, largest);
        within &= error <= m->bound;
        /* The normal's tails reach past 6 sigma. */
        within &= m->distribution.kind != KIND_NORMAL || largest > 6.5;
    }
    return !within;
}
