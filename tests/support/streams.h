/* Stream tables and draw requests for tests that need no daemon and no kernel. */
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include "client/generator/generator.h"
#include "client/generator/stream_table.h"
#include "tests/support/expect.h"

#define STEP SEEDD_OFFSETS_PER_STEP

/* One rank of a mesh of dp 2 by tp 2. */
static inline struct stream_table *make_rank(uint64_t seed, int32_t dp, int32_t tp) {
    struct stream_table_config config = {.seed = seed,
                                         .mesh = (seedd_axis[]){{"dp", 2}, {"tp", 2}},
                                         .coordinates = (int32_t[]){dp, tp},
                                         .axis_count = 2};
    struct stream_table *table;
    assert_ok(stream_table_create(&config, &table));
    return table;
}

/* `axis` is NULL for a stream that varies over nothing. */
static inline seedd_generator *open_stream(struct stream_table *table, const char *name,
                                           const char *axis) {
    seedd_generator *stream;
    assert_ok(stream_table_open(table, name, &axis, axis ? 1 : 0, &stream));
    return stream;
}

static inline struct draw_request uniform_request(void) {
    static const seedd_tensor matrix = {.ndim = 2, .shape = {3, 4}};
    return (struct draw_request){.distribution = {.kind = KIND_UNIFORM, .high = 1}, .out = &matrix};
}

/* With a NULL `offset` it takes the next one. */
static inline seedd_status try_take(seedd_generator *generator, const uint64_t *offset) {
    struct draw_request request = uniform_request();
    request.options.offset = offset;
    seedd_address address;
    return generator_take(generator, &request, &address);
}

static inline seedd_address address_of(seedd_generator *generator) {
    seedd_address address;
    assert_ok(seedd_generator_get_address(generator, &address));
    return address;
}

static inline bool same_key(seedd_generator *one, seedd_generator *other) {
    seedd_address a = address_of(one);
    seedd_address b = address_of(other);
    return a.key[0] == b.key[0] && a.key[1] == b.key[1];
}

/* Criterion's assertions do not work in a child, so `body` says whether all went well. */
static inline bool holds_in_child(bool (*body)(void *), void *context) {
    pid_t child = fork();
    cr_assert_geq(child, 0);
    if (child == 0) {
        alarm(30);
        _exit(body(context) ? 0 : 1);
    }
    int status;
    cr_assert_eq(waitpid(child, &status, 0), child);
    return status == 0;
}
