/* Each GPU's memory is one mapping, which is accessible only while work runs. */
#include <sanitizer/asan_interface.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/standin/state.h"

#define ARENA_BYTES ((size_t)1 << 36)

enum {
    ALIGNMENT = 256,
    JUNK_BYTES = 1 << 24 /* beyond this, pages stay untouched and cost nothing */
};

struct allocation {
    struct allocation *next;
    char *begin;
    size_t bytes;
};

static struct arena {
    char *base;
    size_t used;
    struct allocation *live;
} arenas[STANDIN_DEVICES];

int memory_owner(const void *pointer) {
    LOCKED;
    for (int device = 0; device < STANDIN_DEVICES; device++) {
        if ((uintptr_t)pointer - (uintptr_t)arenas[device].base < arenas[device].used)
            return device;
    }
    return -1;
}

bool memory_is_allocated(const void *pointer, size_t bytes) {
    int device = memory_owner(pointer);
    for (struct allocation *it = device < 0 ? nullptr : arenas[device].live; it; it = it->next) {
        size_t start = (uintptr_t)pointer - (uintptr_t)it->begin;
        if (start <= it->bytes && bytes <= it->bytes - start)
            return true;
    }
    return false;
}

void memory_expose(int device, bool exposed) {
    mprotect(arenas[device].base, arenas[device].used,
             exposed ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static size_t padded(size_t bytes) {
    return (bytes / ALIGNMENT + 1) * ALIGNMENT;
}

static cudaError_t allocate(void **pointer, size_t bytes) {
    int device = device_in_use();
    struct arena *arena = &arenas[device];
    if (!arena->base) {
        arena->base = mmap(nullptr, ARENA_BYTES, PROT_NONE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (arena->base == MAP_FAILED)
            abort();
    }
    if (standin_faults.out_of_memory || bytes > (ARENA_BYTES - arena->used) / 2)
        return cudaErrorMemoryAllocation;
    char *begin = arena->base + arena->used + ALIGNMENT;
    arena->used += ALIGNMENT + padded(bytes);
    ASAN_UNPOISON_MEMORY_REGION(begin, bytes);
    memory_expose(device, true);
    memset(begin, 0xa5, bytes < JUNK_BYTES ? bytes : JUNK_BYTES);
    memory_expose(device, false);
    ASAN_POISON_MEMORY_REGION(begin - ALIGNMENT, ALIGNMENT);
    ASAN_POISON_MEMORY_REGION(begin + bytes, padded(bytes) - bytes);

    struct allocation *allocation = malloc(sizeof *allocation);
    *allocation = (struct allocation){arena->live, begin, bytes};
    arena->live = allocation;
    standin_counts.allocations++;
    standin_counts.live_allocations++;
    *pointer = begin;
    return cudaSuccess;
}

static bool release(void *argument) {
    LOCKED;
    char *begin = *(char **)argument;
    int device = memory_owner(begin);
    struct arena *arena = &arenas[device];
    struct allocation **link = &arena->live;
    while ((*link)->begin != begin)
        link = &(*link)->next;
    struct allocation *allocation = *link;
    *link = allocation->next;
    ASAN_POISON_MEMORY_REGION(begin, allocation->bytes);
    free(allocation);
    /* Exposing memory costs time for each page, so the arena shrinks again. */
    memory_expose(device, false);
    const struct allocation *top = arena->live;
    arena->used = top ? top->begin + padded(top->bytes) - arena->base : 0;
    standin_counts.live_allocations--;
    return true;
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
    LOCKED;
    cudaError_t error = capture_forbids();
    return error ? error : allocate(pointer, bytes);
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
    LOCKED;
    return stream_device(stream) == device_in_use() ? allocate(pointer, bytes)
                                                    : cudaErrorInvalidResourceHandle;
}

cudaError_t cudaFree(void *pointer) {
    cudaError_t error = cudaDeviceSynchronize();
    if (!error && pointer)
        release(&pointer);
    return error;
}

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
    return stream_enqueue(stream, release, &pointer, sizeof pointer);
}
