/* Compiles a plain loop once for each instruction set; the loader picks the best. */
#pragma once

#ifdef __x86_64__
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORIZED
#endif
