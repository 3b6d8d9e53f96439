/* What a draw needs from a generator. */
#pragma once

#include <seedd/generator.h>

#include "client/draw/request.h"
#include "kernels/key.h"

/* Replaces NULL with the calling rank's default generator. */
seedd_status generator_resolve(seedd_generator **generator);

/* The calling rank's open stream of that name. Like a resolved generator, it is borrowed until the
 * thread next resolves, binds or closes a job. */
seedd_status generator_find(const char *name, seedd_generator **generator);

/* Like seedd_generator_create, with the key of a stream that varies over `axes`. */
seedd_status generator_create_at(uint64_t seed, const char *name, const struct key_axis *axes,
                                 size_t axis_count, seedd_generator **generator);

/* A generator for the `count` offsets from `first` on, under the lease key of `seed` and `name`. It
 * cannot leave them, and a forked child cannot take them. */
seedd_status generator_create_lease(uint64_t seed, const char *name, uint64_t first, uint64_t count,
                                    seedd_generator **generator);

seedd_engine generator_engine(const seedd_generator *generator);

/* For the Philox engine, once the request is known to be good: checks the generator's device, takes
 * the next offset unless the options give `offset` or `device_address`, and records the draw. */
seedd_status generator_take(seedd_generator *generator, const struct draw_request *request,
                            seedd_address *address);

/* For the torch-cpu engine: runs a request whose tensors and parameters are known to be good. */
seedd_status generator_draw_torch(seedd_generator *generator, const struct draw_request *request);
