/* What a draw needs from a generator. */
#pragma once

#include <seedd/generator.h>

#include "client/draw/request.h"

/* Replaces NULL with the calling rank's default generator. */
seedd_status generator_resolve(seedd_generator **generator);

seedd_engine generator_engine(const seedd_generator *generator);

/* For the Philox engine, once the request is known to be good: checks the generator's device, takes
 * the next offset unless the options give `offset` or `device_address`, and records the draw. */
seedd_status generator_take(seedd_generator *generator, const struct draw_request *request,
                            seedd_address *address);

/* For the torch-cpu engine: runs a request whose tensors and parameters are known to be good. */
seedd_status generator_draw_torch(seedd_generator *generator, const struct draw_request *request);
