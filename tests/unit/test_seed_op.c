#include <seedd.h>

#include "tests/support/streams.h"

TestSuite(seed_op, .timeout = 60);

static seedd_status make(seedd_dtype dtype, void *data, seedd_seed_options options) {
    options.size = sizeof options;
    return seedd_seed_make(&(seedd_tensor){.data = data, .dtype = dtype}, &options);
}

static int64_t make_wide(seedd_seed_options options) {
    int64_t seed = 0;
    assert_ok(make(SEEDD_I64, &seed, options));
    return seed;
}

struct rank {
    struct stream_table *table;
    seedd_generator *dropout;
};

static struct rank start_rank(uint64_t seed, int32_t coordinate) {
    struct stream_table *table = make_rank(seed, coordinate, 0);
    return (struct rank){table, open_stream(table, "dropout", nullptr)};
}

static void end_rank(struct rank rank) {
    seedd_generator_close(rank.dropout);
    stream_table_close(rank.table);
}

static const seedd_seed_options from_dropout = {.deterministic = true, .stream = "dropout"};

Test(seed_op, a_user_seed_is_unchanged_or_refused) {
    cr_assert_eq(make_wide((seedd_seed_options){.seed = INT64_MAX}), INT64_MAX);
    int32_t narrow[2] = {0, 9};
    assert_ok(make(SEEDD_I32, narrow, (seedd_seed_options){.seed = -5}));
    assert_fails(make(SEEDD_I32, narrow, (seedd_seed_options){.seed = INT64_C(1) << 32}),
                 SEEDD_ERROR_ARGUMENT, "does not fit");
    cr_assert(narrow[0] == -5 && narrow[1] == 9);
}

Test(seed_op, without_a_seed_each_is_new_and_positive) {
    int64_t previous = 0;
    for (int i = 0; i < 64; i++) {
        int32_t narrow = 0;
        assert_ok(seedd_seed_make(&(seedd_tensor){.data = &narrow, .dtype = SEEDD_I32}, nullptr));
        int64_t wide = make_wide((seedd_seed_options){});
        cr_assert(narrow > 0 && wide > 0 && wide != previous);
        previous = wide;
    }
}

Test(seed_op, deterministic_seeds_follow_the_stream) {
    int64_t named[2][2];
    int64_t unnamed[2];
    for (int32_t coordinate = 0; coordinate < 2; coordinate++) {
        struct rank rank = start_rank(1, coordinate);
        seedd_seed_options options = from_dropout;
        options.seed = 100 + coordinate;
        named[coordinate][0] = make_wide(options);
        named[coordinate][1] = make_wide(options);
        unnamed[coordinate] = make_wide((seedd_seed_options){.deterministic = true});
        cr_assert_eq(address_of(rank.dropout).offset, 2);
        for (int i = 0; i < 64; i++) {
            int32_t narrow = 0;
            assert_ok(make(SEEDD_I32, &narrow, options));
            cr_assert(narrow > 0 && make_wide(options) > 0);
        }
        end_rank(rank);
    }
    cr_assert_arr_eq(named[0], named[1], sizeof named[0]);
    cr_assert(named[0][0] != named[0][1] && unnamed[0] != unnamed[1]);
}

Test(seed_op, a_bad_request_takes_no_offset) {
    struct rank rank = start_rank(1, 0);
    int64_t out[2] = {};
    seedd_seed_options misspelt = {.deterministic = true, .stream = "dropuot"};
    assert_fails(make(SEEDD_I64, out, misspelt), SEEDD_ERROR_NOT_FOUND, "dropuot");
    assert_fails(make(SEEDD_F32, out, from_dropout), SEEDD_ERROR_ARGUMENT, "f32");
    seedd_tensor two = {.data = out, .dtype = SEEDD_I64, .ndim = 1, .shape = {2}};
    assert_fails(seedd_seed_make(&two, nullptr), SEEDD_ERROR_ARGUMENT, "2 elements");
    assert_fails(seedd_generator_philox_pair(rank.dropout, nullptr, nullptr), SEEDD_ERROR_ARGUMENT,
                 "NULL");
    cr_assert(out[0] == 0 && address_of(rank.dropout).offset == 0);
    end_rank(rank);
}

Test(seed_op, a_generator_pinned_to_a_gpu_gives_the_same_seeds_on_the_host) {
    seedd_philox_pair pairs[2][2];
    int64_t seeds[2];
    for (int pinned = 0; pinned < 2; pinned++) {
        struct rank rank = start_rank(1, 0);
        if (pinned)
            assert_ok(seedd_generator_set_device(rank.dropout, &(seedd_device){SEEDD_CUDA, 0}));
        seeds[pinned] = make_wide(from_dropout);
        assert_ok(seedd_generator_philox_pair(rank.dropout, nullptr, &pairs[pinned][0]));
        assert_ok(seedd_generator_philox_pair(rank.dropout, &(uint64_t){1}, &pairs[pinned][1]));
        cr_assert_arr_eq(&pairs[pinned][0], &pairs[pinned][1], sizeof(seedd_philox_pair));
        cr_assert_eq(address_of(rank.dropout).offset, 2);
        end_rank(rank);
    }
    cr_assert_eq(seeds[0], seeds[1]);
    cr_assert_arr_eq(pairs[0], pairs[1], sizeof pairs[0]);
}

/* Many generators read only the low 32 bits of the seed that they are given. */
Test(seed_op, every_bit_of_the_root_seed_reaches_the_low_bits_of_what_is_handed_on) {
    uint32_t seen[65][3];
    for (int bit = 0; bit <= 64; bit++) {
        struct rank rank = start_rank(bit < 64 ? UINT64_C(1) << bit : 0, 0);
        seedd_philox_pair pair;
        assert_ok(seedd_generator_philox_pair(rank.dropout, nullptr, &pair));
        cr_assert(pair.offset % 4 == 0 && pair.offset < UINT64_C(1) << 62);
        seen[bit][0] = (uint32_t)pair.seed;
        seen[bit][1] = (uint32_t)pair.offset;
        seen[bit][2] = (uint32_t)make_wide(from_dropout);
        for (int i = 0; i < 3 * bit; i++)
            cr_assert_neq(seen[i / 3][i % 3], seen[bit][i % 3]);
        end_rank(rank);
    }
}
