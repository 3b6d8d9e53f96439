#include "kernels/fingerprint/fingerprint.h"

#include <string.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    SAMPLE_PLACES = 16
};

static struct fingerprint hash_bytes(const void *data, size_t size) {
    XXH128_hash_t hash = XXH3_128bits(data, size);
    return (struct fingerprint){hash.low64, hash.high64};
}

struct fingerprint fingerprint_finish(struct fingerprint sum, uint64_t bytes) {
    const uint64_t words[] = {sum.low, sum.high, bytes};
    return hash_bytes(words, sizeof words);
}

static chunk_hasher *const hashers[ISA_COUNT + 1] = {
    [ISA_SCALAR] = hash_chunk_scalar,
#if defined(__aarch64__)
    [ISA_NEON] = hash_chunk_neon,
#elif defined(__x86_64__)
    [ISA_AVX2] = hash_chunk_avx2,
    [ISA_AVX512] = hash_chunk_avx512,
#endif
};

struct fingerprint fingerprint_host(const struct byte_view *view, enum isa isa) {
    chunk_hasher *hash_chunk = hashers[isa] ? hashers[isa] : hash_chunk_scalar;
    struct fingerprint sum = {};
    alignas(64) char gathered[CHUNK_BYTES];
    for (uint64_t offset = 0; offset < view->bytes; offset += CHUNK_BYTES) {
        size_t size = MIN(CHUNK_BYTES, view->bytes - offset);
        size_t stripes = howmany(size, STRIPE_BYTES);
        const char *data = gathered;
        if (view->ndim == 0 && size % STRIPE_BYTES == 0) {
            data = view->data + offset;
        } else {
            byte_view_read(view, offset, size, gathered);
            memset(gathered + size, 0, stripes * STRIPE_BYTES - size);
        }
        hash_chunk(data, stripes, offset / CHUNK_BYTES, &sum);
    }
    return fingerprint_finish(sum, view->bytes);
}

struct fingerprint fingerprint_host_sample(const struct byte_view *view) {
    char sample[SAMPLE_PLACES][STRAND_BYTES];
    if (view->bytes <= sizeof sample) {
        byte_view_read(view, 0, view->bytes, sample);
        return hash_bytes(sample, view->bytes);
    }
    uint64_t gap = (view->bytes - STRAND_BYTES) / (SAMPLE_PLACES - 1) / STRAND_BYTES * STRAND_BYTES;
    for (size_t i = 0; i < SAMPLE_PLACES; i++)
        byte_view_read(view, i * gap, STRAND_BYTES, sample[i]);
    return hash_bytes(sample, sizeof sample);
}
