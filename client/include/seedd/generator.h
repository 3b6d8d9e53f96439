/* A generator is a handle on a key and an offset. */
#ifndef SEEDD_GENERATOR_H
#define SEEDD_GENERATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/status.h>
#include <seedd/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Threads may share a generator: each draw takes an offset of its own. Where a function that
 * returns a status takes a generator, NULL means the default generator of the calling rank. */
typedef struct seedd_generator seedd_generator;

typedef enum seedd_engine {
    SEEDD_ENGINE_PHILOX = 0,
    SEEDD_ENGINE_TORCH_CPU = 1 /* PyTorch's CPU generator, bit for bit; sequential */
} seedd_engine;

/* Each step owns this many offsets. */
#define SEEDD_OFFSETS_PER_STEP (UINT64_C(1) << 24)

/* Needs no job or daemon. It draws what a job with this seed draws from the stream `name` when
 * that varies over nothing. A NULL name is "default". */
seedd_status seedd_generator_create(uint64_t seed, const char *name, seedd_generator **generator);
seedd_status seedd_generator_create_torch(uint64_t seed, seedd_generator **generator);

/* The clone starts in the same state and advances on its own. */
seedd_status seedd_generator_clone(seedd_generator *generator, seedd_generator **clone);
void seedd_generator_close(seedd_generator *generator);

seedd_status seedd_generator_get_engine(seedd_generator *generator, seedd_engine *engine);
seedd_status seedd_generator_get_seed(seedd_generator *generator, uint64_t *seed);

/* Starts again at offset 0. A job's streams refuse: their seed is the job's. */
seedd_status seedd_generator_set_seed(seedd_generator *generator, uint64_t seed);

/* The offset of the next draw. */
seedd_status seedd_generator_get_offset(seedd_generator *generator, uint64_t *offset);
seedd_status seedd_generator_set_offset(seedd_generator *generator, uint64_t offset);

/* Takes `count` offsets, as that many draws would, for draws that pass them explicitly. */
seedd_status seedd_generator_advance(seedd_generator *generator, uint64_t count, uint64_t *first);

/* Moves to the first offset of `step`. From then on, running into the next step is an error. */
seedd_status seedd_generator_seek(seedd_generator *generator, uint64_t step);

/* A generator serves every device until it is pinned to one; NULL unpins it. */
seedd_status seedd_generator_set_device(seedd_generator *generator, const seedd_device *device);
seedd_status seedd_generator_get_device(seedd_generator *generator, bool *pinned,
                                        seedd_device *device);

/* Sets `*size` to the state's length, and writes the state unless `state` is NULL. */
seedd_status seedd_generator_get_state(seedd_generator *generator, void *state, size_t capacity,
                                       size_t *size);
seedd_status seedd_generator_set_state(seedd_generator *generator, const void *state, size_t size);

/* What a draw needs from a generator, for a CUDA graph to read from device memory. */
typedef struct seedd_address {
    uint64_t key[2];
    uint64_t offset;
} seedd_address;

/* The generator's key and next offset. It advances nothing. */
seedd_status seedd_generator_get_address(seedd_generator *generator, seedd_address *address);

#ifdef __cplusplus
}
#endif

#endif
