#include "kernels/cpu/isa.h"

#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

const char *isa_name(enum isa isa) {
    static const char *const names[ISA_COUNT] = {"scalar", "neon", "avx2", "avx512"};
    return names[isa];
}

bool isa_supported(enum isa isa) {
    switch (isa) {
    case ISA_SCALAR:
#if defined(__aarch64__)
    case ISA_NEON:
#endif
        return true;
#if defined(__x86_64__)
    case ISA_AVX2: /* every processor with both also has F16C */
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    case ISA_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
    default:
        return false;
    }
}

static enum isa selected = ISA_COUNT;

static void select_isa(void) {
    const char *wanted = getenv("SEEDD_ISA");
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        if (isa_supported(isa) && (!wanted || !*wanted || strcasecmp(wanted, isa_name(isa)) == 0))
            selected = isa;
    }
}

enum isa isa_selected(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, select_isa);
    return selected;
}
