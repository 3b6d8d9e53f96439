/* A 128-bit hash of a sequence of bytes, the same on CPU and GPU. docs/broadcast.md specifies it.
 *
 * The bytes are cut into chunks, and a chunk into stripes, the last one padded with zeros. A strand
 * is the same 16 bytes of each stripe of a chunk: one GPU thread's share, or part of a CPU vector.
 * Each strand is hashed with its number (strand.h). Those hashes are added, so that they can arrive
 * in any order, and the sum is hashed with the length. */
#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/fingerprint/byte_view.h"

enum {
    STRAND_BYTES = 16,
    CHUNK_STRANDS = 32,
    STRIPE_BYTES = STRAND_BYTES * CHUNK_STRANDS,
    CHUNK_BYTES = 32 * STRIPE_BYTES
};

struct fingerprint {
    uint64_t low, high;
};

struct fingerprint fingerprint_host(const struct byte_view *view, enum isa isa);

/* Hashes a few bytes from each of a few places. Unequal samples prove that two views differ. */
struct fingerprint fingerprint_host_sample(const struct byte_view *view);

struct fingerprint fingerprint_finish(struct fingerprint sum, uint64_t bytes);

/* Adds the strands of chunk `number` to `sum`. There is one for each instruction set. */
typedef void chunk_hasher(const char *data, size_t stripes, uint64_t number,
                          struct fingerprint *sum);
chunk_hasher hash_chunk_scalar, hash_chunk_neon, hash_chunk_avx2, hash_chunk_avx512;
