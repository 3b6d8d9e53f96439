#include "client/torch_cpu/state.h"

#include <stdlib.h>
#include <string.h>

#include "proto/error.h"

/* PyTorch's layout, in the machine's byte order. It has no version or checksum. */
struct saved_state {
    uint64_t seed;
    int32_t left; /* unused words, plus one */
    int32_t seeded;
    uint64_t next;
    uint64_t words[TWISTER_WORDS];
    struct cached_normals normals;
};
static_assert(sizeof(struct saved_state) == TORCH_STATE_BYTES, "not PyTorch's layout");

seedd_status torch_engine_clone(const struct torch_engine *engine, struct torch_engine **clone) {
    struct torch_engine *copy = malloc(sizeof *copy);
    if (!copy)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a torch-cpu generator");
    *copy = *engine;
    *clone = copy;
    return SEEDD_OK;
}

seedd_status torch_engine_create(uint64_t seed, struct torch_engine **engine) {
    struct torch_engine seeded;
    torch_engine_set_seed(&seeded, seed);
    return torch_engine_clone(&seeded, engine);
}

void torch_engine_free(struct torch_engine *engine) {
    free(engine);
}

uint64_t torch_engine_get_seed(const struct torch_engine *engine) {
    return engine->seed;
}

void torch_engine_set_seed(struct torch_engine *engine, uint64_t seed) {
    memset(engine, 0, sizeof *engine);
    engine->seed = seed;
    twister_seed(&engine->twister, (uint32_t)seed);
}

void torch_engine_get_state(const struct torch_engine *engine, void *state) {
    struct saved_state saved = {
        .seed = engine->seed,
        .left = (int32_t)(TWISTER_WORDS + 1 - engine->twister.used),
        .seeded = 1,
        .next = engine->twister.refilled ? engine->twister.used : 0,
    };
    for (int i = 0; i < TWISTER_WORDS; i++)
        saved.words[i] = engine->twister.words[i];
    memcpy(&saved.normals, &engine->normals, sizeof saved.normals);
    memcpy(state, &saved, sizeof saved);
}

static bool is_fresh(const struct saved_state *saved) {
    return saved->left == 1 && saved->next == 0;
}

/* What shows that PyTorch did not write the state, or NULL. */
static const char *find_damage(const struct saved_state *saved) {
    if (saved->seeded != 1)
        return "it is not marked as seeded";
    if (saved->left < 1 || saved->left > TWISTER_WORDS ||
        (saved->next != (uint64_t)(TWISTER_WORDS + 1 - saved->left) && !is_fresh(saved)))
        return "its position is impossible";
    uint64_t bits = saved->words[0] & ~UINT64_C(0x7fffffff); /* the rest never reach a refill */
    for (int i = 1; i < TWISTER_WORDS; i++)
        bits |= saved->words[i];
    if (bits > UINT32_MAX)
        return "a word has more than 32 bits";
    if (bits == 0)
        return "its words are all zero";
    if ((uint32_t)saved->normals.f64_valid > 1 || saved->normals.f32_valid > 1)
        return "a cached normal's flag is neither 0 nor 1";
    return nullptr;
}

seedd_status torch_engine_set_state(struct torch_engine *engine, const void *state, size_t size) {
    if (size != TORCH_STATE_BYTES)
        return FAIL(SEEDD_ERROR_STATE,
                    "the state has %zu bytes, but that of PyTorch's CPU generator has %d", size,
                    TORCH_STATE_BYTES);
    struct saved_state saved;
    memcpy(&saved, state, sizeof saved);
    const char *damage = find_damage(&saved);
    if (damage)
        return FAIL(SEEDD_ERROR_STATE, "the torch-cpu state is damaged: %s", damage);
    engine->seed = saved.seed;
    engine->twister.refilled = !is_fresh(&saved);
    engine->twister.used = TWISTER_WORDS + 1 - saved.left;
    for (int i = 0; i < TWISTER_WORDS; i++)
        engine->twister.words[i] = (uint32_t)saved.words[i];
    memcpy(&engine->normals, &saved.normals, sizeof saved.normals);
    return SEEDD_OK;
}
