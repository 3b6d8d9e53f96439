/* Programs change the rounding direction or flush subnormals to zero, as PyTorch can. The bits must
 * not depend on that. <fenv.h> has no name for flushing, and its whole-environment calls are slow.
 */
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#define FLOAT_MODES_READ() _mm_getcsr()
#define FLOAT_MODES_WRITE(modes) _mm_setcsr(modes)
#define FLOAT_MODES_DEFAULT 0x1f80U
#define FLOAT_MODES_FLAGS 0x3fU
#elif defined(__aarch64__)
#define FLOAT_MODES_READ() __builtin_aarch64_get_fpcr()
#define FLOAT_MODES_WRITE(modes) __builtin_aarch64_set_fpcr(modes)
#define FLOAT_MODES_DEFAULT 0U
#define FLOAT_MODES_FLAGS 0U
#else
#error "seedd runs on x86-64 and AArch64"
#endif

/* Sets the default modes, which new threads inherit, and returns the caller's. */
static inline unsigned float_modes_enter(void) {
    unsigned callers = FLOAT_MODES_READ();
    if ((callers & ~FLOAT_MODES_FLAGS) != FLOAT_MODES_DEFAULT)
        FLOAT_MODES_WRITE(FLOAT_MODES_DEFAULT);
    return callers;
}

static inline void float_modes_leave(unsigned callers) {
    if ((callers & ~FLOAT_MODES_FLAGS) != FLOAT_MODES_DEFAULT)
        FLOAT_MODES_WRITE(callers);
}
