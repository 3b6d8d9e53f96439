#include "kernels/key.h"

#include <endian.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static void hash_number(XXH3_state_t *state, uint64_t number) {
    uint64_t little = htole64(number);
    XXH3_128bits_update(state, &little, sizeof little);
}

static void hash_text(XXH3_state_t *state, const char *text) {
    size_t length = strlen(text);
    hash_number(state, length);
    XXH3_128bits_update(state, text, length);
}

/* The axis whose name sorts next after `previous`, or first of all when that is NULL. */
static const struct key_axis *next_axis(const struct key_axis *axes, size_t count,
                                        const struct key_axis *previous) {
    const struct key_axis *next = nullptr;
    for (const struct key_axis *axis = axes; count > 0; axis++, count--) {
        if ((!previous || strcmp(axis->name, previous->name) > 0) &&
            (!next || strcmp(axis->name, next->name) < 0))
            next = axis;
    }
    return next;
}

struct stream_key key_derive(enum key_domain domain, uint64_t seed, const char *name,
                             const struct key_axis *axes, size_t axis_count) {
    XXH3_state_t state;
    XXH3_INITSTATE(&state);
    XXH3_128bits_reset(&state);
    hash_text(&state, domain == KEY_DOMAIN_LEASE ? "seedd lease 1" : "seedd stream 1");
    hash_number(&state, seed);
    hash_text(&state, name);
    hash_number(&state, axis_count);
    for (const struct key_axis *axis = nullptr; (axis = next_axis(axes, axis_count, axis));) {
        hash_text(&state, axis->name);
        hash_number(&state, axis->coordinate);
    }
    XXH128_hash_t hash = XXH3_128bits_digest(&state);
    return (struct stream_key){hash.low64, hash.high64};
}
