/* A generator's saved state. docs/formats.md gives the format. */
#include <endian.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "client/generator/objects.h"
#include "proto/error.h"

#define STATE_MAGIC "seeddgen"

enum {
    STATE_VERSION = 1
};

/* Numbers are little-endian. */
struct saved {
    char magic[sizeof STATE_MAGIC - 1];
    uint32_t version, bound;
    uint64_t seed, key_low, key_high, offset, first, end;
    uint64_t checksum;
};

static uint64_t checksum_of(const struct saved *saved) {
    return htole64(XXH3_64bits(saved, offsetof(struct saved, checksum)));
}

static void encode(struct position position, void *state) {
    struct saved saved = {.version = htole32(STATE_VERSION),
                          .bound = htole32(position.bound),
                          .seed = htole64(position.seed),
                          .key_low = htole64(position.key.low),
                          .key_high = htole64(position.key.high),
                          .offset = htole64(position.offset),
                          .first = htole64(position.first),
                          .end = htole64(position.end)};
    memcpy(saved.magic, STATE_MAGIC, sizeof saved.magic);
    saved.checksum = checksum_of(&saved);
    memcpy(state, &saved, sizeof saved);
}

static bool has_magic(const void *state, size_t size) {
    return size >= offsetof(struct saved, seed) &&
           memcmp(state, STATE_MAGIC, sizeof STATE_MAGIC - 1) == 0;
}

static bool is_possible(const struct position *position) {
    if (position->offset < position->first || position->offset > position->end)
        return false;
    return position->bound == BOUND_NONE ? position->first == 0 && position->end == UINT64_MAX
                                         : position->bound <= BOUND_LEASE;
}

static seedd_status decode(const void *state, size_t size, struct position *position) {
    if (!has_magic(state, size))
        return FAIL(SEEDD_ERROR_STATE, "the state is %s",
                    size == TORCH_STATE_BYTES ? "from another engine, torch-cpu"
                                              : "damaged, or not a seedd generator's");
    struct saved saved = {};
    memcpy(&saved, state, size < sizeof saved ? size : sizeof saved);
    if (le32toh(saved.version) != STATE_VERSION)
        return FAIL(SEEDD_ERROR_STATE,
                    "the state has version %" PRIu32
                    ", not %d: it is damaged or from a newer seedd",
                    le32toh(saved.version), STATE_VERSION);
    if (size != sizeof saved)
        return FAIL(SEEDD_ERROR_STATE, "the state is damaged: it has %zu bytes, not %zu", size,
                    sizeof saved);
    if (saved.checksum != checksum_of(&saved))
        return FAIL(SEEDD_ERROR_STATE, "the state is damaged: its checksum is wrong");
    *position = (struct position){.seed = le64toh(saved.seed),
                                  .key = {le64toh(saved.key_low), le64toh(saved.key_high)},
                                  .offset = le64toh(saved.offset),
                                  .first = le64toh(saved.first),
                                  .end = le64toh(saved.end),
                                  .bound = le32toh(saved.bound)};
    if (!is_possible(position))
        return FAIL(SEEDD_ERROR_STATE, "the state is damaged: its offsets are out of range");
    return SEEDD_OK;
}

seedd_status seedd_generator_get_state(seedd_generator *generator, void *state, size_t capacity,
                                       size_t *size) {
    TRY(generator_check_result(size, "size"));
    TRY(generator_resolve(&generator));
    *size = generator->torch ? TORCH_STATE_BYTES : sizeof(struct saved);
    if (!state)
        return SEEDD_OK;
    if (capacity < *size)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the state needs %zu bytes, but the buffer has %zu",
                    *size, capacity);
    if (generator->torch) {
        slow_lock(&generator->torch->mutex);
        torch_engine_get_state(generator->torch->engine, state);
        slow_unlock(&generator->torch->mutex);
    } else {
        encode(position_of(generator), state);
    }
    return SEEDD_OK;
}

static seedd_status set_torch_state(struct torch_part *torch, const void *state, size_t size) {
    if (size != TORCH_STATE_BYTES && has_magic(state, size))
        return FAIL(SEEDD_ERROR_STATE, "the state is from another engine, Philox");
    slow_lock(&torch->mutex);
    seedd_status status = torch_engine_set_state(torch->engine, state, size);
    slow_unlock(&torch->mutex);
    return status;
}

/* With another key, a job's stream would repeat the values of whichever rank saved the state. */
static seedd_status check_fits(const seedd_generator *generator, const struct position *saved) {
    const struct position *now = &generator->position;
    bool lease = now->bound == BOUND_LEASE;
    if (!generator->shared && !lease)
        return SEEDD_OK;
    if (saved->seed != now->seed)
        return FAIL(SEEDD_ERROR_STATE,
                    "the state has seed %" PRIu64 ", but the job has %" PRIu64
                    ": join with that seed, or load the job's state",
                    saved->seed, now->seed);
    if (saved->key.low != now->key.low || saved->key.high != now->key.high ||
        (saved->bound == BOUND_LEASE) != lease)
        return FAIL(SEEDD_ERROR_STATE,
                    "the state is from another stream or rank than this \"%s\": load the job's "
                    "state, or set this one on a generator of your own",
                    generator->name);
    if (lease && (saved->first != now->first || saved->end != now->end))
        return FAIL(SEEDD_ERROR_STATE, "the state is from another lease");
    return SEEDD_OK;
}

seedd_status seedd_generator_set_state(seedd_generator *generator, const void *state, size_t size) {
    TRY(generator_resolve(&generator));
    if (!state)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the state is NULL");
    if (generator->torch)
        return set_torch_state(generator->torch, state, size);
    struct position saved;
    TRY(decode(state, size, &saved));
    TRY(position_begin_change(generator));
    seedd_status status = check_fits(generator, &saved);
    if (status == SEEDD_OK)
        generator->position = saved;
    position_end_change(generator);
    return status;
}
