#include <endian.h>
#include <xxhash.h>

#include "client/torch_cpu/engine.h"
#include "proto/limits.h"
#include "proto/name.h"
#include "tests/support/streams.h"

enum {
    STATE_BYTES = 72
};

static seedd_generator *generator, *other;

static void set_up(void) {
    assert_ok(seedd_generator_create(42, "noise", &generator));
}

static void tear_down(void) {
    seedd_generator_close(generator);
    seedd_generator_close(other);
}

TestSuite(generator, .init = set_up, .fini = tear_down, .timeout = 60);

static void save(seedd_generator *from, unsigned char state[STATE_BYTES]) {
    size_t size;
    assert_ok(seedd_generator_get_state(from, state, STATE_BYTES, &size));
    cr_assert_eq(size, STATE_BYTES);
}

Test(generator, only_a_draw_without_an_offset_advances) {
    struct draw_request request = uniform_request();
    seedd_address address;
    for (uint64_t expected = 0; expected < 3; expected++) {
        assert_ok(generator_take(generator, &request, &address));
        cr_assert_eq(address.offset, expected);
    }
    request.options.device_address = &address;
    assert_ok(generator_take(generator, &request, &address));
    request.options = (seedd_draw_options){.offset = &(uint64_t){99}};
    assert_ok(generator_take(generator, &request, &address));
    cr_assert_eq(address.offset, 99);
    uint64_t first;
    assert_ok(seedd_generator_advance(generator, 10, &first));
    cr_assert_eq(first, 3);
    cr_assert_eq(address_of(generator).offset, 13);
}

Test(generator, a_step_ends_only_after_a_seek) {
    uint64_t first;
    assert_ok(seedd_generator_advance(generator, 2 * STEP, &first));
    assert_ok(seedd_generator_seek(generator, 5));
    assert_ok(seedd_generator_advance(generator, STEP - 1, &first));
    cr_assert_eq(first, 5 * STEP);
    assert_fails(seedd_generator_advance(generator, 2, &first), SEEDD_ERROR_EXHAUSTED, "step 5");
    assert_ok(try_take(generator, nullptr));
    assert_fails(try_take(generator, nullptr), SEEDD_ERROR_EXHAUSTED, "seek");
    cr_assert_eq(address_of(generator).offset, 6 * STEP);

    assert_ok(seedd_generator_set_offset(generator, 9 * STEP - 1));
    assert_ok(try_take(generator, nullptr));
    assert_fails(try_take(generator, nullptr), SEEDD_ERROR_EXHAUSTED, "step 8");
}

Test(generator, offsets_never_wrap) {
    uint64_t first;
    assert_ok(seedd_generator_set_offset(generator, UINT64_MAX - 1));
    assert_fails(seedd_generator_advance(generator, 2, &first), SEEDD_ERROR_EXHAUSTED, "overflow");
    assert_ok(try_take(generator, nullptr));
    assert_fails(try_take(generator, nullptr), SEEDD_ERROR_EXHAUSTED, "overflow");
    assert_fails(seedd_generator_seek(generator, UINT64_C(1) << 40), SEEDD_ERROR_ARGUMENT, "last");
    assert_ok(seedd_generator_seek(generator, (UINT64_C(1) << 40) - 1));
    assert_ok(try_take(generator, nullptr));
    assert_fails(seedd_generator_advance(generator, STEP, &first), SEEDD_ERROR_EXHAUSTED,
                 "overflow");
}

Test(generator, every_seed_bit_matters_and_a_new_seed_starts_again) {
    assert_ok(seedd_generator_clone(generator, &other));
    for (int bit = 0; bit < 64; bit++) {
        assert_ok(seedd_generator_set_seed(other, 42 ^ UINT64_C(1) << bit));
        cr_assert_not(same_key(generator, other));
    }
    assert_ok(seedd_generator_seek(other, 3));
    assert_ok(seedd_generator_set_seed(other, 42));
    cr_assert(same_key(generator, other));
    cr_assert_eq(address_of(other).offset, 0);
}

Test(generator, a_pinned_generator_refuses_other_devices) {
    assert_ok(seedd_generator_set_device(generator, &(seedd_device){SEEDD_CUDA, 1}));
    assert_ok(seedd_generator_clone(generator, &other));
    assert_fails(try_take(other, nullptr), SEEDD_ERROR_ARGUMENT, "pinned to cuda:1");
    cr_assert_eq(address_of(other).offset, 0);
    assert_ok(seedd_generator_set_device(other, nullptr));
    assert_ok(try_take(other, nullptr));
    assert_fails(seedd_generator_set_device(other, &(seedd_device){SEEDD_CUDA, -1}),
                 SEEDD_ERROR_ARGUMENT, "unknown");
}

Test(generator, names_are_short_utf8) {
    assert_ok(name_check("層.0/\"weight\"\n\xf0\x9f\x8e\xb2\xf4\x8f\xbf\xbf", "stream"));
    const char *broken[] = {"\x80",         "a\xc3",     "\xc0\xaf",         "\xe0\x9f\xbf",
                            "\xed\xa0\x80", "\xe2\x82z", "\xf4\x90\x80\x80", "\xff"};
    for (size_t at = 0; at < sizeof broken / sizeof *broken; at++)
        assert_fails(seedd_generator_create(1, broken[at], &other), SEEDD_ERROR_ARGUMENT, "UTF-8");
    assert_fails(seedd_generator_create(1, "", &other), SEEDD_ERROR_ARGUMENT, "empty");
    char name[LIMIT_NAME_BYTES + 2] = {};
    memset(name, 'x', LIMIT_NAME_BYTES + 1);
    assert_fails(seedd_generator_create(1, name, &other), SEEDD_ERROR_LIMIT, "longer");
    assert_ok(seedd_generator_create(1, name + 1, &other));
}

/* Seed 42, stream "noise", two draws into step 3. Later versions must go on loading it. */
static const unsigned char sample[STATE_BYTES + 1] =
    "seeddgen"
    "\x01\x00\x00\x00\x01\x00\x00\x00\x2a\x00\x00\x00\x00\x00\x00\x00"
    "\x58\x67\xc5\x1f\xc0\x3c\xb6\x1f\x9e\xd2\xf7\xde\xea\x52\x8c\x92"
    "\x02\x00\x00\x03\x00\x00\x00\x00\x00\x00\x00\x03\x00\x00\x00\x00"
    "\x00\x00\x00\x04\x00\x00\x00\x00\x22\xcc\x35\x3e\xe3\x4b\x08\x79";

Test(generator, state_keeps_its_format) {
    uint64_t first, seed;
    assert_ok(seedd_generator_seek(generator, 3));
    assert_ok(seedd_generator_advance(generator, 2, &first));
    unsigned char state[STATE_BYTES];
    save(generator, state);
    cr_assert_arr_eq(state, sample, STATE_BYTES);

    assert_ok(seedd_generator_create(7, nullptr, &other));
    assert_ok(seedd_generator_set_state(other, sample, STATE_BYTES));
    cr_assert(same_key(generator, other));
    cr_assert_eq(address_of(other).offset, 3 * STEP + 2);
    assert_ok(seedd_generator_get_seed(other, &seed));
    cr_assert_eq(seed, 42);
    assert_fails(seedd_generator_advance(other, STEP, &first), SEEDD_ERROR_EXHAUSTED, "step 3");
}

Test(generator, damaged_state_changes_nothing) {
    unsigned char before[STATE_BYTES], state[STATE_BYTES];
    save(generator, before);
    for (int bit = 0; bit < 8 * STATE_BYTES; bit++) {
        memcpy(state, sample, STATE_BYTES);
        state[bit / 8] ^= 1 << bit % 8;
        assert_fails(seedd_generator_set_state(generator, state, STATE_BYTES), SEEDD_ERROR_STATE,
                     "damaged");
    }
    for (size_t size = 0; size <= STATE_BYTES + 1; size += 1 + (size == STATE_BYTES - 1))
        assert_fails(seedd_generator_set_state(generator, sample, size), SEEDD_ERROR_STATE,
                     "damaged");

    memcpy(state, sample, STATE_BYTES);
    state[47] = 1; /* puts the offset past its step */
    uint64_t checksum = htole64(XXH3_64bits(state, STATE_BYTES - 8));
    memcpy(state + STATE_BYTES - 8, &checksum, 8);
    assert_fails(seedd_generator_set_state(generator, state, STATE_BYTES), SEEDD_ERROR_STATE,
                 "out of range");
    save(generator, state);
    cr_assert_arr_eq(state, before, STATE_BYTES);
}

Test(generator, engines_refuse_each_others_state) {
    assert_ok(seedd_generator_create_torch(42, &other));
    unsigned char state[TORCH_STATE_BYTES];
    size_t size;
    assert_fails(seedd_generator_get_state(other, state, 72, &size), SEEDD_ERROR_ARGUMENT, "5056");
    assert_ok(seedd_generator_get_state(other, state, sizeof state, &size));
    assert_fails(seedd_generator_set_state(generator, state, size), SEEDD_ERROR_STATE, "engine");
    assert_fails(seedd_generator_set_state(other, sample, STATE_BYTES), SEEDD_ERROR_STATE,
                 "engine");
}

Test(generator, the_torch_engine_has_a_seed_and_state_but_no_offsets) {
    seedd_generator *torch;
    assert_ok(seedd_generator_create_torch(UINT64_MAX, &torch));
    assert_ok(seedd_generator_clone(torch, &other));
    assert_ok(seedd_generator_set_seed(torch, 5));
    uint64_t number;
    assert_ok(seedd_generator_get_seed(other, &number));
    cr_assert_eq(number, UINT64_MAX);
    cr_assert_eq(generator_engine(other), SEEDD_ENGINE_TORCH_CPU);
    assert_fails(seedd_generator_seek(torch, 1), SEEDD_ERROR_UNSUPPORTED, "sequential");
    assert_fails(seedd_generator_get_offset(torch, &number), SEEDD_ERROR_UNSUPPORTED, "sequential");
    assert_fails(seedd_generator_set_offset(torch, 1), SEEDD_ERROR_UNSUPPORTED, "sequential");
    assert_fails(seedd_generator_advance(torch, 1, &number), SEEDD_ERROR_UNSUPPORTED, "sequential");
    seedd_generator_close(torch);
}

static bool cannot_advance(void *lease) {
    return try_take(lease, nullptr) == SEEDD_ERROR_FORKED;
}

Test(generator, a_lease_stays_inside_its_range) {
    assert_ok(generator_create_lease(42, "noise", 100, 2, &other));
    cr_assert_not(same_key(generator, other));
    cr_assert(holds_in_child(cannot_advance, other));
    assert_ok(try_take(other, nullptr));
    assert_ok(try_take(other, nullptr));
    assert_fails(try_take(other, nullptr), SEEDD_ERROR_EXHAUSTED, "0 of its 2");
    assert_ok(try_take(other, &(uint64_t){101}));
    assert_fails(try_take(other, &(uint64_t){102}), SEEDD_ERROR_EXHAUSTED, "only");
    assert_fails(seedd_generator_set_offset(other, 99), SEEDD_ERROR_EXHAUSTED, "only");
    assert_fails(seedd_generator_seek(other, 0), SEEDD_ERROR_UNSUPPORTED, "no steps");
    assert_fails(seedd_generator_set_seed(other, 42), SEEDD_ERROR_UNSUPPORTED, "the job's");
    assert_fails(seedd_generator_set_state(other, sample, STATE_BYTES), SEEDD_ERROR_STATE,
                 "another");

    unsigned char state[STATE_BYTES];
    save(other, state);
    assert_ok(seedd_generator_set_state(generator, state, STATE_BYTES));
    assert_fails(try_take(generator, nullptr), SEEDD_ERROR_EXHAUSTED, "0 of its 2");
}
