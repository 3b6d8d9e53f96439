/* Carries out a `struct traffic`, a little at a time. For one instruction set. */
#pragma once

#include "kernels/cpu/backend.h"
#include "kernels/lanes/lanes.h"

LANES_INLINE void prefetch(struct prefetch *memory, size_t blocks) {
    const char *end = memory->next + blocks * memory->bytes_per_block;
    for (; memory->next < end; memory->next += CACHE_LINE)
        __builtin_prefetch(memory->next);
}

/* Copies the whole lines among the next `bytes`. The target is aligned. */
LANES_INLINE void stream_lines(struct streamed_copy *copy, size_t bytes) {
    bytes = (bytes < copy->bytes ? bytes : copy->bytes) & -(size_t)CACHE_LINE;
    for (size_t done = 0; done < bytes; done += sizeof(words))
        stream_words(copy->to + done, load_words(copy->from + done, 0));
    *copy = (struct streamed_copy){copy->to + bytes, copy->from + bytes, copy->bytes - bytes};
}

LANES_INLINE void align_target(struct streamed_copy *copy) {
    size_t bytes = -(uintptr_t)copy->to % CACHE_LINE;
    bytes = bytes < copy->bytes ? bytes : copy->bytes;
    if (bytes > 0)
        memcpy(copy->to, copy->from, bytes);
    *copy = (struct streamed_copy){copy->to + bytes, copy->from + bytes, copy->bytes - bytes};
}

static inline void stream_all(struct streamed_copy copy) {
    align_target(&copy);
    stream_lines(&copy, copy.bytes);
    memcpy(copy.to, copy.from, copy.bytes);
}
