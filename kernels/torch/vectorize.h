/* Compiles plain loops once for each instruction set. */
#pragma once

#include "kernels/cpu/isa.h"

/* Defines `name`, which passes the arguments on to a copy of `body`, and of all that it calls,
 * compiled for the selected instruction set. NEON is part of aarch64's baseline. */
#ifdef __x86_64__
#define VECTORIZE(name, body, parameters, ...)                                                     \
    __attribute__((flatten, target("avx2,fma"))) static void name##_avx2 parameters {              \
        body(__VA_ARGS__);                                                                         \
    }                                                                                              \
    __attribute__((                                                                                \
        flatten, target("avx512bw,avx512dq,avx512vl,fma"))) static void name##_avx512 parameters { \
        body(__VA_ARGS__);                                                                         \
    }                                                                                              \
    __attribute__((flatten)) static void name##_scalar parameters {                                \
        body(__VA_ARGS__);                                                                         \
    }                                                                                              \
    void name parameters {                                                                         \
        enum isa isa = isa_selected();                                                             \
        if (isa == ISA_AVX512)                                                                     \
            name##_avx512(__VA_ARGS__);                                                            \
        else if (isa == ISA_AVX2)                                                                  \
            name##_avx2(__VA_ARGS__);                                                              \
        else                                                                                       \
            name##_scalar(__VA_ARGS__);                                                            \
    }
#else
#define VECTORIZE(name, body, parameters, ...)                                                     \
    __attribute__((flatten)) void name parameters {                                                \
        body(__VA_ARGS__);                                                                         \
    }
#endif
