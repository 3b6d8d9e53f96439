#include "kernels/cpu/backend.h"

extern const struct backend backend_scalar, backend_neon, backend_avx2, backend_avx512;

const struct backend *backend_for(enum isa isa) {
    static const struct backend *const backends[ISA_COUNT] = {
        [ISA_SCALAR] = &backend_scalar,
#if defined(__aarch64__)
        [ISA_NEON] = &backend_neon,
#else
        [ISA_AVX2] = &backend_avx2,
        [ISA_AVX512] = &backend_avx512,
#endif
    };
    return backends[isa];
}
