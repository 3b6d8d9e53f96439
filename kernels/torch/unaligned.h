/* Element types for the caller's memory, which has any alignment and any declared type. */
#pragma once

#include <stdint.h>

typedef uint16_t unaligned_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t unaligned_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_u64 __attribute__((aligned(1), may_alias));
typedef float unaligned_f32 __attribute__((aligned(1), may_alias));
typedef double unaligned_f64 __attribute__((aligned(1), may_alias));

/* Stores the low `bytes` bytes of an integer: 1, 2, 4 or 8. */
static inline void store_integer(void *to, int bytes, uint64_t value) {
    if (bytes == 1)
        *(uint8_t *)to = (uint8_t)value;
    else if (bytes == 2)
        *(unaligned_u16 *)to = (uint16_t)value;
    else if (bytes == 4)
        *(unaligned_u32 *)to = (uint32_t)value;
    else
        *(unaligned_u64 *)to = value;
}

static inline uint64_t load_integer(const void *from, int bytes) {
    if (bytes == 1)
        return *(const uint8_t *)from;
    if (bytes == 2)
        return *(const unaligned_u16 *)from;
    return bytes == 4 ? *(const unaligned_u32 *)from : *(const unaligned_u64 *)from;
}
