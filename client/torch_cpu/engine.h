/* PyTorch's CPU generator, bit for bit. The caller keeps two threads from using one at once. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "client/draw/request.h"

/* What torch.Generator.get_state() gives. */
enum {
    TORCH_STATE_BYTES = 5056
};

struct torch_engine;

seedd_status torch_engine_create(uint64_t seed, struct torch_engine **engine);
seedd_status torch_engine_clone(const struct torch_engine *engine, struct torch_engine **clone);
void torch_engine_free(struct torch_engine *engine);

uint64_t torch_engine_get_seed(const struct torch_engine *engine);
void torch_engine_set_seed(struct torch_engine *engine, uint64_t seed);

/* Writes TORCH_STATE_BYTES bytes, with any alignment. */
void torch_engine_get_state(const struct torch_engine *engine, void *state);
seedd_status torch_engine_set_state(struct torch_engine *engine, const void *state, size_t size);

/* Runs a request whose tensors and parameters are known to be good. It refuses what PyTorch has no
 * exact counterpart for, such as shards, rows and offsets. A failure changes no state. */
seedd_status torch_engine_draw(struct torch_engine *engine, const struct draw_request *request);
