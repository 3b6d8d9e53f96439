/* The kinds of draw. The numbers enter the bits, so they never change. */
#pragma once

enum draw_kind {
    KIND_BITS = 1,
    KIND_UNIFORM = 2,
    KIND_NORMAL = 3,
    KIND_TRUNC_NORMAL = 4,
    KIND_EXPONENTIAL = 5,
    KIND_BERNOULLI = 6,
    KIND_DROPOUT = 7,
    KIND_RANDINT = 8,
    KIND_ROUND = 9,
    KIND_PERMUTATION = 10,
    KIND_END = 11
};

/* Takes any number, since the daemon reads kinds from memory that it does not trust. */
static inline const char *kind_name(unsigned kind) {
    static const char *const names[KIND_END] = {
        "offset",    "bits",    "uniform", "normal", "trunc_normal", "exponential",
        "bernoulli", "dropout", "randint", "round",  "permutation"};
    return kind < KIND_END ? names[kind] : "unknown";
}
