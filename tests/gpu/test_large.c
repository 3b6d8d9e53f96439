/* One tensor of more than 2^32 elements, whole and as a shard, against the CPU piece by piece. */
#include <stdlib.h>

#include <seedd/draw.h>

#include "tests/gpu/harness.h"

/* The stand-in only shows that this test works. test_draw.c covers its large indices. */
#ifdef GPU_EMULATED
#define COLUMNS (INT64_C(1) << 10 | 3)
#else
#define COLUMNS (INT64_C(1) << 26 | 3)
#endif

enum {
    ROWS = 65
};

static void check_tensor(seedd_generator *generator, uint16_t *device, uint16_t *host,
                         int64_t first_column) {
    const uint64_t offset = 0;
    int64_t origin[] = {0, first_column};
    seedd_draw_options options = {sizeof options, (int64_t[]){ROWS, COLUMNS + first_column}, origin,
                                  .offset = &offset};
    seedd_tensor whole = {device, SEEDD_BF16, {SEEDD_CUDA, 0}, 2, .shape = {ROWS, COLUMNS}};
    REQUIRE_OK(seedd_generator_normal(generator, &whole, 0, 1, &options));

    seedd_tensor row = {host, SEEDD_BF16, .ndim = 2, .shape = {1, COLUMNS}};
    for (; origin[0] < ROWS; origin[0]++) {
        REQUIRE_OK(seedd_generator_normal(generator, &row, 0, 1, &options));
        REQUIRE(gpu_equals(device + origin[0] * COLUMNS, host, COLUMNS * sizeof *host),
                "row %d differs", (int)origin[0]);
    }
}

int main(void) {
    gpu_count_or_skip();
    void *device = nullptr;
    uint16_t *host = malloc(COLUMNS * sizeof *host);
    seedd_generator *generator = nullptr;
    REQUIRE(host, "out of memory");
    REQUIRE_CUDA(cudaMalloc(&device, ROWS * COLUMNS * sizeof *host));
    REQUIRE_OK(seedd_generator_create(2, nullptr, &generator));
    check_tensor(generator, device, host, 0);
    check_tensor(generator, device, host, 5);
    seedd_generator_close(generator);
    free(host);
    return 0;
}
