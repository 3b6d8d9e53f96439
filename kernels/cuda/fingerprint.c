/* The chunks of all tensors are numbered in one sequence. A warp takes one chunk at a time, and
 * each of its threads one strand, so that the warp loads a whole stripe at once. */
#include "kernels/cuda/fingerprint.h"

#include "kernels/cuda/kernel.h"
#include "kernels/fingerprint/strand.h"

static_assert(CHUNK_STRANDS == 32, "a chunk has a strand for each thread of a warp");

enum {
    STRIPES_IN_FLIGHT = 8
};

GPU_FUNCTION strands load_aligned(const char *address) {
    gpu_wide wide = gpu_load_wide(address);
    return strands_of(wide.word[0], wide.word[1], wide.word[2], wide.word[3]);
}

/* Four bytes, from elements that may lie apart. Past the end they are zero. */
GPU_FUNCTION uint32_t gather_word(const struct byte_view *view, uint64_t offset) {
    uint32_t word = 0;
    GPU_NO_UNROLL
    for (int byte = 0; byte < 4 && offset + byte < view->bytes; byte += view->element_bytes) {
        const char *address = byte_view_address(view, offset + byte);
        uint32_t part = view->element_bytes == 1   ? *(const uint8_t *)address
                        : view->element_bytes == 2 ? *(const uint16_t *)address
                                                   : *(const uint32_t *)address;
        word |= part << 8 * byte;
    }
    return word;
}

GPU_FUNCTION strands load_anywhere(const struct byte_view *view, uint64_t offset) {
    if (view->run_bytes % STRAND_BYTES == 0 || view->ndim == 0) {
        if (offset + STRAND_BYTES <= view->bytes) {
            const char *address = byte_view_address(view, offset);
            if ((uintptr_t)address % STRAND_BYTES == 0)
                return load_aligned(address);
        }
    }
    return strands_of(gather_word(view, offset), gather_word(view, offset + 4),
                      gather_word(view, offset + 8), gather_word(view, offset + 12));
}

GPU_FUNCTION strands hash_strand(const struct byte_view *view, uint64_t chunk, uint64_t strand) {
    strands state = strands_start();
    uint64_t start = chunk * CHUNK_BYTES;
    uint64_t end = start + CHUNK_BYTES;
    if (end <= view->bytes && view->ndim == 0 && (uintptr_t)view->data % STRAND_BYTES == 0) {
        const char *address = view->data + start + strand * STRAND_BYTES;
        for (int done = 0; done < CHUNK_BYTES; done += STRIPES_IN_FLIGHT * STRIPE_BYTES) {
            strands loaded[STRIPES_IN_FLIGHT];
            GPU_UNROLL
            for (int i = 0; i < STRIPES_IN_FLIGHT; i++, address += STRIPE_BYTES)
                loaded[i] = load_aligned(address);
            GPU_UNROLL
            for (int i = 0; i < STRIPES_IN_FLIGHT; i++)
                state = strands_absorb(state, loaded[i]);
        }
    } else {
        for (uint64_t stripe = start; stripe < end && stripe < view->bytes; stripe += STRIPE_BYTES)
            state = strands_absorb(state, load_anywhere(view, stripe + strand * STRAND_BYTES));
    }
    return strands_finish(state, strands_key(chunk * CHUNK_STRANDS + strand));
}

GPU_FUNCTION uint64_t find_task(const struct fingerprint_params *params, uint64_t chunk) {
    uint64_t first = 0;
    for (uint64_t last = params->task_count - 1; first < last;) {
        uint64_t middle = (first + last) / 2;
        if (params->tasks[middle].end_chunk > chunk)
            last = middle;
        else
            first = middle + 1;
    }
    return first;
}

GPU_KERNEL(gpu_fingerprint, struct fingerprint_params) {
    uint64_t chunk_count = params->tasks[params->task_count - 1].end_chunk;
    for (uint64_t chunk = thread.index / CHUNK_STRANDS; chunk < chunk_count;) {
        uint64_t index = find_task(params, chunk);
        struct fingerprint_task *task = &params->tasks[index];
        uint64_t first_chunk = index > 0 ? task[-1].end_chunk : 0;
        struct fingerprint sum = {0, 0};
        for (; chunk < task->end_chunk; chunk += thread.count / CHUNK_STRANDS) {
            strands hash =
                hash_strand(&task->view, chunk - first_chunk, thread.index % CHUNK_STRANDS);
            sum.low += (uint64_t)hash.b << 32 | hash.a;
            sum.high += (uint64_t)hash.d << 32 | hash.c;
        }
        gpu_add_from_warp(&task->sum.low, sum.low);
        gpu_add_from_warp(&task->sum.high, sum.high);
    }
}
