/* A damaged state changes nothing, and one that is accepted can be drawn from and saved again. */
#include <xxhash.h>

#include <seedd.h>

#include "tests/fuzz/input.h"

struct state {
    size_t size;
    uint8_t bytes[8192];
};

static void save(seedd_generator *generator, struct state *state) {
    require_ok(
        seedd_generator_get_state(generator, state->bytes, sizeof state->bytes, &state->size));
}

static void damage(struct state *state, struct input *input) {
    uint8_t choice = take_byte(input);
    size_t width = 1U << choice % 4;
    /* The fields that say where the rest is are at the start. */
    size_t at = take_number(input, choice & 4 ? 2 : 1) % (state->size / width) * width;
    uint64_t value = take_value(input);
    memcpy(state->bytes + at, &value, width);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    uint8_t choice = take_byte(&input);
    bool torch = choice & 1;
    seedd_generator *generator;
    require_ok(torch ? seedd_generator_create_torch(1, &generator)
                     : seedd_generator_create(1, nullptr, &generator));
    static struct state before, damaged, after;
    save(generator, &before);
    damaged = before;
    size_t length = choice & 2 ? take_number(&input, 2) % sizeof damaged.bytes : before.size;
    while (input.size > 0)
        damage(&damaged, &input);
    if (!torch && choice & 4) {
        uint64_t checksum = XXH3_64bits(damaged.bytes, damaged.size - sizeof checksum);
        memcpy(damaged.bytes + damaged.size - sizeof checksum, &checksum, sizeof checksum);
    }

    /* On the heap and no longer than it claims, so that reading past its end is seen. */
    void *exact = memcpy(malloc(length), damaged.bytes, length);
    if (seedd_generator_set_state(generator, exact, length) == SEEDD_OK) {
        float values[20];
        seedd_tensor out = {.data = values, .dtype = SEEDD_F32, .ndim = 1, .shape = {choice % 20}};
        seedd_generator_normal(generator, &out, 0, 1, nullptr);
        save(generator, &after);
        require_ok(seedd_generator_set_state(generator, after.bytes, after.size));
    } else {
        save(generator, &after);
        require(memcmp(before.bytes, after.bytes, before.size) == 0);
    }
    free(exact);
    seedd_generator_close(generator);
    return 0;
}
