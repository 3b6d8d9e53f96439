/* One instruction set's backend, and its search for ties. */
#include "kernels/cpu/backend.h"

#include "kernels/cpu/traffic.h"
#include "kernels/transforms/ties.h"

/* Looks at a chunk at a time, in a loop with no exit, which vectorises. */
LANES_INLINE size_t find_tie_in_chunks(const struct parameters *p, const void *random, size_t from,
                                       size_t count, size_t word_bytes, size_t chunk) {
    for (size_t start = from - from % chunk; start < count; start += chunk) {
        size_t end = start + chunk < count ? start + chunk : count;
        uint16_t in_shorts = 0;
        uint32_t in_words = 0;
        for (size_t i = start; i < end; i++) {
            bool tied = is_tie(p, (uint32_t)load_integer(random, i, word_bytes), word_bytes);
            in_shorts |= word_bytes == 2 && tied ? UINT16_MAX : 0;
            in_words |= word_bytes == 4 && tied ? UINT32_MAX : 0;
        }
        for (size_t i = start > from ? start : from; (in_shorts || in_words) && i < end; i++) {
            if (is_tie(p, (uint32_t)load_integer(random, i, word_bytes), word_bytes))
                return i;
        }
    }
    return count;
}

static size_t find_tie(const struct recipe *recipe, const void *random, size_t from, size_t count) {
    if (tie_word_bytes(recipe->transform) == 2)
        return find_tie_in_chunks(&recipe->parameters, random, from, count, 2, 512);
    return find_tie_in_chunks(&recipe->parameters, random, from, count, 4, 64);
}

extern const transform_table FOR_ISA(singles), FOR_ISA(doubles);

const struct backend FOR_ISA(backend) = {
    FOR_ISA(philox), find_tie, FOR_ISA(permute), stream_all, &FOR_ISA(singles), &FOR_ISA(doubles),
};
