/* Usage: offset_cost CASE COUNT. Prints the best nanoseconds for one draw's offset. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "client/generator/generator.h"
#include "client/generator/stream_table.h"

enum {
    ROUNDS = 9
};

static void need(seedd_status status) {
    if (status != SEEDD_OK) {
        (void)fprintf(stderr, "offset_cost: %s\n", seedd_error_message());
        exit(1);
    }
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_takes(seedd_generator *given, bool explicit, long count) {
    static uint64_t offset;
    const struct draw_request request = {.distribution = {.kind = KIND_NORMAL, .std = 1},
                                         .out = &(seedd_tensor){.ndim = 3, .shape = {8, 512, 1024}},
                                         .options.offset = explicit ? &offset : nullptr};
    double start = nanoseconds();
    for (long take = 0; take < count; take++, offset++) {
        seedd_generator *generator = given;
        seedd_address address;
        need(generator_resolve(&generator));
        need(generator_take(generator, &request, &address));
    }
    return (nanoseconds() - start) / (double)count;
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    const char *name = argv[1];
    struct stream_table *table;
    need(stream_table_create(&(struct stream_table_config){.seed = 1}, &table));
    seedd_generator *generator = nullptr;
    if (strcmp(name, "alone") == 0)
        need(seedd_generator_create(1, nullptr, &generator));
    else if (strcmp(name, "default") != 0)
        need(stream_table_open(table, "noise", nullptr, 0, &generator));

    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++)
        best = fmin(best, time_takes(generator, strcmp(name, "explicit") == 0,
                                     strtol(argv[2], nullptr, 10)));
    printf("%g\n", best);
    seedd_generator_close(generator);
    stream_table_close(table);
    return 0;
}
