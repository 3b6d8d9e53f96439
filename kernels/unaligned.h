/* Elements of the caller's memory, which has any alignment and any declared type. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "kernels/inline.h"

/* gcc vectorises loops over these types, but not over memcpy. */
typedef uint16_t unaligned_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));
typedef double unaligned_f64 __attribute__((aligned(1), may_alias));

/* Element `at` of an array of integers of 1, 2, 4 or 8 bytes. */
LANES_INLINE uint64_t load_integer(const void *base, size_t at, size_t bytes) {
#ifdef __CUDACC__
    uint64_t value = 0;
    memcpy(&value, (const char *)base + at * bytes, bytes);
    return value;
#else
    if (bytes <= 2)
        return bytes == 1 ? ((const uint8_t *)base)[at] : ((const unaligned_u16 *)base)[at];
    return bytes == 4 ? ((const unaligned_u32 *)base)[at] : ((const unaligned_u64 *)base)[at];
#endif
}

LANES_INLINE void store_integer(void *base, size_t at, size_t bytes, uint64_t value) {
#ifdef __CUDACC__
    memcpy((char *)base + at * bytes, &value, bytes);
#else
    if (bytes == 1)
        ((uint8_t *)base)[at] = (uint8_t)value;
    else if (bytes == 2)
        ((unaligned_u16 *)base)[at] = (uint16_t)value;
    else if (bytes == 4)
        ((unaligned_u32 *)base)[at] = (uint32_t)value;
    else
        ((unaligned_u64 *)base)[at] = value;
#endif
}
