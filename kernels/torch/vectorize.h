/* Compiles plain loops once for each instruction set. */
#pragma once

#ifdef __x86_64__
#define VECTORIZED                                                                                 \
    __attribute__((flatten, target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED __attribute__((flatten))
#endif
