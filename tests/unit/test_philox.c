/* Philox against its authors' own implementation. */
#include <Random123/philox.h>

#include "kernels/cpu/backend.h"
#include "tests/support/expect.h"

TestSuite(philox, .timeout = 60);

struct run {
    uint64_t first, row;
    size_t count;
};

static void check_runs(enum isa isa, struct draw_key key, const struct run *runs, size_t count) {
    static uint32_t blocks[4 * (BATCH_BLOCKS + SPARE_BLOCKS)];
    struct runs listed = {.count = count};
    for (size_t i = 0; i < count; listed.blocks += runs[i++].count) {
        listed.index[i] = runs[i].first;
        listed.row[i] = runs[i].row;
        listed.slot[i] = (uint32_t)listed.blocks;
    }
    char unused = 0;
    struct traffic none = {{&unused, 0}, {&unused, 0}, {&unused, &unused, 0}};
    backend_for(isa)->philox(key, &listed, &none, blocks);
    const uint32_t *found = blocks;
    for (const struct run *run = runs; run < runs + count; run++) {
        for (uint64_t block = run->first; block < run->first + run->count; block++, found += 4) {
            uint64_t row = run->row + key.row_shift;
            philox4x32_ctr_t counter = {
                {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)row, (uint32_t)(row >> 32)}};
            philox4x32_key_t words = {{(uint32_t)key.philox, (uint32_t)(key.philox >> 32)}};
            philox4x32_ctr_t wanted = philox4x32_R(10, counter, words);
            cr_assert_arr_eq(found, wanted.v, sizeof wanted.v, "on %s", isa_name(isa));
        }
    }
}

Test(philox, every_instruction_set_matches_random123) {
    const struct draw_key key = {0x0123456789abcdef, 0xfedcba9876543210};
    const struct run runs[] = {{0, 0, 1},
                               {UINT64_C(9) << 33, 7, 1},
                               {0xfffffff3, UINT64_MAX, 29},
                               {UINT64_C(77) << 40, 3, 9},
                               {5, 1 << 30, BATCH_BLOCKS - 40}};
    for (enum isa isa = 0; isa < ISA_COUNT; isa++) {
        for (size_t i = 0; isa_supported(isa) && i < sizeof runs / sizeof *runs; i++) {
            check_runs(isa, key, runs + i, 1);
            check_runs(isa, key, runs, i + 1);
        }
    }
}
