#include <Random123/philox.h>
#include <seedd/broadcast.h>
#include <sys/param.h>
#include <xxhash.h>

#include "kernels/fingerprint/fingerprint.h"
#include "tests/support/expect.h"
#include "tests/support/views.h"

TestSuite(fingerprint, .timeout = 120);

static struct fingerprint of_tensor(seedd_tensor tensor) {
    uint64_t words[2];
    assert_ok(seedd_tensor_fingerprint(&tensor, nullptr, words));
    return (struct fingerprint){words[0], words[1]};
}

static struct fingerprint of_bytes(void *data, size_t size) {
    return of_tensor(
        (seedd_tensor){.data = data, .dtype = SEEDD_U8, .ndim = 1, .shape = {(int64_t)size}});
}

static bool same(struct fingerprint a, struct fingerprint b) {
    return a.low == b.low && a.high == b.high;
}

/* The description in docs/broadcast.md, on Random123's rounds. */
static struct fingerprint reference(const char *data, size_t size) {
    uint64_t sum[3] = {0, 0, size};
    for (size_t number = 0; number / 32 * 16384 < size; number++) {
        philox4x32_ctr_t state = {{0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}};
        size_t chunk = number / 32 * 16384;
        for (size_t stripe = chunk; stripe < MIN(size, chunk + 16384); stripe += 512) {
            for (size_t i = 0, at = stripe + number % 32 * 16; i < 16 && at + i < size; i++)
                state.v[i / 4] ^= (uint32_t)(uint8_t)data[at + i] << i % 4 * 8;
            for (int round = 0; round < 3; round++)
                state = philox4x32_R(1, state, (philox4x32_key_t){{0, 0}});
        }
        state = philox4x32_R(10, state, (philox4x32_key_t){{(uint32_t)number, number >> 32}});
        sum[0] += (uint64_t)state.v[1] << 32 | state.v[0];
        sum[1] += (uint64_t)state.v[3] << 32 | state.v[2];
    }
    XXH128_hash_t hash = XXH3_128bits(sum, sizeof sum);
    return (struct fingerprint){hash.low64, hash.high64};
}

static int compare_words(const void *a, const void *b) {
    return memcmp(a, b, sizeof(uint64_t));
}

/* Stricter than needed: no two agree even in their low halves. */
static void assert_distinct(struct fingerprint *hashes, size_t count) {
    qsort(hashes, count, sizeof *hashes, compare_words);
    size_t repeats = 0;
    for (size_t i = 1; i < count; i++)
        repeats += hashes[i].low == hashes[i - 1].low;
    cr_assert_eq(repeats, 0);
}

Test(fingerprint, every_instruction_set_follows_the_description) {
    const size_t sizes[] = {0, 1, 15, 16, 511, 512, 513, 16383, 16384, 16385, 16896, 100003};
    char *data = seeded_bytes(100004, 1);
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        for (size_t i = 0; isa_supported(isa) && i < sizeof sizes / sizeof *sizes; i++) {
            struct byte_view view = {data + i % 2, sizes[i], sizes[i], .element_bytes = 1};
            cr_assert(same(fingerprint_host(&view, isa), reference(view.data, sizes[i])),
                      "%zu bytes with %s", sizes[i], isa_name(isa));
        }
    }
    free(data);
}

Test(fingerprint, chunks_past_32_bits_of_strands_get_their_own_numbers) {
    const char stripe[STRIPE_BYTES] = {};
    struct fingerprint sums[2] = {};
    hash_chunk_scalar(stripe, 1, 5, &sums[0]);
    hash_chunk_scalar(stripe, 1, 5 + (UINT64_C(1) << 32) / CHUNK_STRANDS, &sums[1]);
    assert_distinct(sums, 2);
}

Test(fingerprint, any_one_bit_changes_about_half_of_it) {
    enum {
        BYTES = 2 * STRIPE_BYTES + 3
    };
    char zeros[BYTES] = {};
    static struct fingerprint hashes[BYTES * 8 + 1];
    struct fingerprint plain = hashes[BYTES * 8] = of_bytes(zeros, BYTES);
    for (int bit = 0; bit < BYTES * 8; bit++) {
        zeros[bit / 8] = (char)(1 << bit % 8);
        hashes[bit] = of_bytes(zeros, BYTES);
        zeros[bit / 8] = 0;
        int changed = __builtin_popcountll(hashes[bit].low ^ plain.low) +
                      __builtin_popcountll(hashes[bit].high ^ plain.high);
        if (changed < 32 || changed > 96)
            cr_assert_fail("bit %d changes %d bits", bit, changed);
    }
    assert_distinct(hashes, BYTES * 8 + 1);
}

/* From +0.0 these are also the signed zeros. */
Test(fingerprint, no_two_sign_flips_cancel) {
    enum {
        WORDS = 3 * STRIPE_BYTES / 4
    };
    static struct fingerprint hashes[WORDS * WORDS / 2 + 1];
    for (int zeros = 0; zeros < 2; zeros++) {
        uint32_t *words = (uint32_t *)seeded_bytes(WORDS * 4, 2);
        memset(words, 0, zeros ? WORDS * 4 : 0);
        size_t count = 0;
        hashes[count++] = of_bytes(words, WORDS * 4);
        for (int i = 0; i < WORDS; i++) {
            words[i] ^= 1U << 31;
            for (int j = 0; j < i; j++) {
                words[j] ^= 1U << 31;
                struct byte_view view = {(char *)words, WORDS * 4, WORDS * 4, .element_bytes = 4};
                hashes[count++] = fingerprint_host(&view, isa_selected());
                words[j] ^= 1U << 31;
            }
            words[i] ^= 1U << 31;
        }
        assert_distinct(hashes, count);
        free(words);
    }
}

Test(fingerprint, swapped_elements_rows_and_chunks_show) {
    enum {
        BYTES = 8 * CHUNK_BYTES
    };
    char *data = seeded_bytes(BYTES, 3);
    char *swapped = malloc(BYTES);
    struct fingerprint hashes[1 + 13 * 28];
    size_t count = 0;
    hashes[count++] = of_bytes(data, BYTES);
    for (size_t row = 4; row <= CHUNK_BYTES; row *= 2) {
        for (size_t i = 0; i < 8; i++) {
            for (size_t j = 0; j < i; j++) {
                memcpy(swapped, data, BYTES);
                memcpy(swapped + i * row, data + j * row, row);
                memcpy(swapped + j * row, data + i * row, row);
                hashes[count++] = of_bytes(swapped, BYTES);
            }
        }
    }
    assert_distinct(hashes, count);
    free(swapped);
    free(data);
}

Test(fingerprint, runs_of_zeros_differ_by_length) {
    static char zeros[2 * STRIPE_BYTES];
    struct fingerprint hashes[sizeof zeros];
    for (size_t size = 0; size < sizeof zeros; size++)
        hashes[size] = of_bytes(zeros, size);
    assert_distinct(hashes, sizeof zeros);
}

Test(fingerprint, a_strided_tensor_hashes_as_its_row_major_copy) {
    uint64_t state = 4;
    for (int trial = 0; trial < 400; trial++) {
        struct test_view view = seeded_view(
            trial % 2 ? seeded_shape(3, 40, &state) : seeded_shape(8, 4, &state), &state);
        char *packed = seeded_bytes(view.bytes, trial);
        char *buffer = seeded_bytes(view.span, ~trial);
        view_fill(&view, buffer, packed);
        seedd_tensor tensor = view_in(&view, buffer);
        cr_assert(same(of_tensor(tensor), of_bytes(packed, view.bytes)), "trial %d", trial);
        struct byte_view strided = byte_view_of(&tensor, tensor.strides);
        struct byte_view plain = {packed, view.bytes, view.bytes, .element_bytes = 1};
        cr_assert(same(fingerprint_host_sample(&strided), fingerprint_host_sample(&plain)));
        free(buffer);
        free(packed);
    }
}

Test(fingerprint, an_expanded_view_hashes_as_its_copy) {
    float row[] = {1, 2};
    float copy[] = {1, 2, 1, 2, 1, 2};
    seedd_tensor expanded = {.data = row, .ndim = 2, .shape = {3, 2}, .strides = (int64_t[]){0, 1}};
    cr_assert(same(of_tensor(expanded), of_bytes(copy, sizeof copy)));
}

Test(fingerprint, bad_arguments_are_refused) {
    uint64_t words[2];
    seedd_tensor tensor = {.ndim = 1, .shape = {3}};
    assert_fails(seedd_tensor_fingerprint(nullptr, nullptr, words), SEEDD_ERROR_ARGUMENT, "NULL");
    assert_fails(seedd_tensor_fingerprint(&tensor, nullptr, words), SEEDD_ERROR_ARGUMENT, "NULL");
    tensor.data = words;
    assert_fails(seedd_tensor_fingerprint(&tensor, nullptr, nullptr), SEEDD_ERROR_ARGUMENT, "NULL");
}
