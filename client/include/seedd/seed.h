/* Seeds for code that brings its own generator. */
#ifndef SEEDD_SEED_H
#define SEEDD_SEED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/generator.h>
#include <seedd/status.h>
#include <seedd/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seedd_seed_options {
    size_t size;        /* sizeof(seedd_seed_options) */
    int64_t seed;       /* the user's; 0: none */
    bool deterministic; /* draw from `stream`, and ignore `seed` */
    const char *stream; /* one that the calling rank has opened; NULL: its default generator */
    void *cuda_stream;  /* the cudaStream_t for a device tensor; the call does not wait for it */
} seedd_seed_options;

/* Writes a seed to `out`, one i32 or i64 in host or device memory: with `deterministic`, the
 * stream's next positive value, which takes one offset; else the user's seed, unchanged; else a
 * positive value from the operating system. An unknown stream is SEEDD_ERROR_NOT_FOUND. */
seedd_status seedd_seed_make(const seedd_tensor *out, const seedd_seed_options *options);

/* For kernels with their own Philox, such as cuRAND's, Triton's and FlashAttention's. The offset is
 * a multiple of 4 below 2^62, so the kernel may count as far from it as it likes. */
typedef struct seedd_philox_pair {
    uint64_t seed;
    uint64_t offset;
} seedd_philox_pair;

/* Takes one of the generator's offsets, or with `offset` set gives the pair at that offset and
 * advances nothing. */
seedd_status seedd_generator_philox_pair(seedd_generator *generator, const uint64_t *offset,
                                         seedd_philox_pair *pair);

#ifdef __cplusplus
}
#endif

#endif
