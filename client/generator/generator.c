/* A generator's life, seed and device. */
#include <stdlib.h>
#include <string.h>

#include "client/generator/objects.h"
#include "proto/error.h"
#include "proto/name.h"

struct position position_start(const seedd_generator *generator, uint64_t seed) {
    struct key_axis axes[LIMIT_MESH_AXES];
    size_t count = 0;
    for (unsigned axis = 0; generator->varies >> axis; axis++) {
        if (generator->varies >> axis & 1)
            axes[count++] = generator->table->axes[axis];
    }
    return (struct position){
        .seed = seed,
        .key = key_derive(KEY_DOMAIN_STREAM, seed, generator->name, count ? axes : nullptr, count),
        .end = UINT64_MAX};
}

seedd_status generator_allocate(uint64_t seed, const char *name, struct stream_table *table,
                                unsigned varies, seedd_generator **generator) {
    size_t name_size = strlen(name) + 1;
    seedd_generator *made = calloc(1, sizeof *made + name_size);
    if (!made)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a generator");
    memcpy(made->name, name, name_size);
    made->mutex = &made->own_mutex;
    made->table = table;
    made->varies = varies;
    made->position = position_start(made, seed);
    *generator = made;
    return SEEDD_OK;
}

seedd_status seedd_generator_create(uint64_t seed, const char *name, seedd_generator **generator) {
    TRY(generator_check_result(generator, "generator"));
    *generator = nullptr;
    name = name ? name : DEFAULT_STREAM;
    TRY(name_check(name, "stream"));
    TRY(fork_watch());
    return generator_allocate(seed, name, nullptr, 0, generator);
}

seedd_status generator_create_at(uint64_t seed, const char *name, const struct key_axis *axes,
                                 size_t axis_count, seedd_generator **generator) {
    TRY(seedd_generator_create(seed, name, generator));
    (*generator)->position.key =
        key_derive(KEY_DOMAIN_STREAM, seed, (*generator)->name, axes, axis_count);
    return SEEDD_OK;
}

seedd_status generator_create_lease(uint64_t seed, const char *name, uint64_t first, uint64_t count,
                                    seedd_generator **generator) {
    TRY(name_check(name, "lease"));
    if (count > UINT64_MAX - first)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the offsets of the lease overflow 64 bits");
    TRY(seedd_generator_create(seed, name, generator));
    (*generator)->owner = fork_generation;
    (*generator)->position =
        (struct position){.seed = seed,
                          .key = key_derive(KEY_DOMAIN_LEASE, seed, name, nullptr, 0),
                          .offset = first,
                          .first = first,
                          .end = first + count,
                          .bound = BOUND_LEASE};
    return SEEDD_OK;
}

/* Takes over `engine`, also when it fails. */
static seedd_status wrap_torch(struct torch_engine *engine, seedd_generator **generator) {
    struct torch_part *torch = malloc(sizeof *torch);
    seedd_status status = torch ? seedd_generator_create(0, nullptr, generator)
                                : FAIL(SEEDD_ERROR_MEMORY, "no memory for a generator");
    if (status != SEEDD_OK) {
        free(torch);
        torch_engine_free(engine);
        return status;
    }
    *torch = (struct torch_part){PTHREAD_MUTEX_INITIALIZER, engine};
    (*generator)->torch = torch;
    return SEEDD_OK;
}

seedd_status seedd_generator_create_torch(uint64_t seed, seedd_generator **generator) {
    TRY(generator_check_result(generator, "generator"));
    *generator = nullptr;
    struct torch_engine *engine;
    TRY(torch_engine_create(seed, &engine));
    return wrap_torch(engine, generator);
}

static seedd_status clone_torch(struct torch_part *torch, seedd_generator **clone) {
    struct torch_engine *engine;
    slow_lock(&torch->mutex);
    seedd_status status = torch_engine_clone(torch->engine, &engine);
    slow_unlock(&torch->mutex);
    return status == SEEDD_OK ? wrap_torch(engine, clone) : status;
}

seedd_status seedd_generator_clone(seedd_generator *generator, seedd_generator **clone) {
    TRY(generator_check_result(clone, "clone"));
    *clone = nullptr;
    TRY(generator_resolve(&generator));
    TRY(generator->torch
            ? clone_torch(generator->torch, clone)
            : generator_allocate(0, generator->name, generator->table, generator->varies, clone));
    if (generator->table)
        stream_table_retain(generator->table);
    (*clone)->position = position_of(generator);
    return seedd_generator_get_device(generator, &(*clone)->pinned, &(*clone)->device);
}

/* False for the job's own handle on its default generator, which is not the caller's to close. */
static bool drop_handle(seedd_generator *stream) {
    uint64_t handles = stream->handles;
    while (handles > 0 && !atomic_compare_exchange_weak(&stream->handles, &handles, handles - 1))
        continue;
    return handles > 0;
}

void seedd_generator_close(seedd_generator *generator) {
    if (!generator || (generator->shared && !drop_handle(generator)))
        return;
    struct stream_table *table = generator->table;
    if (generator->torch) {
        torch_engine_free(generator->torch->engine);
        free(generator->torch);
    }
    if (!generator->shared)
        free(generator);
    if (table)
        stream_table_release(table);
}

seedd_engine generator_engine(const seedd_generator *generator) {
    return generator->torch ? SEEDD_ENGINE_TORCH_CPU : SEEDD_ENGINE_PHILOX;
}

seedd_status seedd_generator_get_engine(seedd_generator *generator, seedd_engine *engine) {
    TRY(generator_check_result(engine, "engine"));
    TRY(generator_resolve(&generator));
    *engine = generator_engine(generator);
    return SEEDD_OK;
}

seedd_status seedd_generator_get_seed(seedd_generator *generator, uint64_t *seed) {
    TRY(generator_check_result(seed, "seed"));
    TRY(generator_resolve(&generator));
    if (generator->torch) {
        slow_lock(&generator->torch->mutex);
        *seed = torch_engine_get_seed(generator->torch->engine);
        slow_unlock(&generator->torch->mutex);
    } else {
        *seed = position_of(generator).seed;
    }
    return SEEDD_OK;
}

seedd_status seedd_generator_set_seed(seedd_generator *generator, uint64_t seed) {
    TRY(generator_resolve(&generator));
    if (generator->torch) {
        slow_lock(&generator->torch->mutex);
        torch_engine_set_seed(generator->torch->engine, seed);
        slow_unlock(&generator->torch->mutex);
        return SEEDD_OK;
    }
    if (generator->shared || position_of(generator).bound == BOUND_LEASE)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "the seed of \"%s\" is the job's: pass a seed when joining, or create a "
                    "generator of your own",
                    generator->name);
    struct position start = position_start(generator, seed);
    TRY(position_begin_change(generator));
    generator->position = start;
    position_end_change(generator);
    return SEEDD_OK;
}

seedd_status seedd_generator_set_device(seedd_generator *generator, const seedd_device *device) {
    TRY(generator_resolve(&generator));
    seedd_device pin = device ? *device : (seedd_device){};
    if ((unsigned)pin.type > SEEDD_CUDA || pin.index < 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the device (%d, %d) is unknown", pin.type, pin.index);
    fork_block();
    quick_lock(generator->mutex);
    generator->pinned = device;
    generator->device = pin;
    quick_unlock(generator->mutex);
    fork_allow();
    return SEEDD_OK;
}

seedd_status seedd_generator_get_device(seedd_generator *generator, bool *pinned,
                                        seedd_device *device) {
    TRY(generator_check_result(pinned, "pinned"));
    TRY(generator_check_result(device, "device"));
    TRY(generator_resolve(&generator));
    quick_lock(generator->mutex);
    *pinned = generator->pinned;
    *device = generator->device;
    quick_unlock(generator->mutex);
    return SEEDD_OK;
}

seedd_status generator_draw_torch(seedd_generator *generator, const struct draw_request *request) {
    TRY(position_check_device(generator, request->out->device));
    slow_lock(&generator->torch->mutex);
    seedd_status status = torch_engine_draw(generator->torch->engine, request);
    slow_unlock(&generator->torch->mutex);
    return status;
}
