/* Writes raw bits without end, taking 32-bit words in turn from 16 neighbouring streams. */
#include <stdio.h>
#include <string.h>

#include <seedd.h>

#include "client/generator/stream_table.h"

enum {
    STREAMS = 16,
    WORDS = 4096
};

static seedd_status open_neighbour(const char *what, int32_t number, seedd_generator **generator) {
    if (strcmp(what, "ranks") != 0)
        return seedd_generator_create(strcmp(what, "seeds") == 0 ? number : 0, nullptr, generator);
    struct stream_table_config config = {
        .mesh = &(seedd_axis){"dp", STREAMS}, .coordinates = &number, .axis_count = 1};
    struct stream_table *table = nullptr;
    seedd_status status = stream_table_create(&config, &table);
    if (status == SEEDD_OK)
        status = seedd_generator_clone(stream_table_default(table), generator);
    stream_table_close(table);
    return status;
}

static seedd_status draw_words(const char *what, seedd_generator *generator, int64_t stream,
                               int64_t turn, uint32_t words[STREAMS * WORDS]) {
    bool single = strcmp(what, "one") == 0;
    uint64_t offset = strcmp(what, "offsets") == 0 ? stream : 0;
    seedd_rows rows = {.count = 1, .first = strcmp(what, "rows") == 0 ? stream : 0};
    seedd_tensor out = {.data = words + (single ? stream * WORDS : stream),
                        .dtype = SEEDD_I32,
                        .ndim = 2,
                        .shape = {1, WORDS},
                        .strides = (int64_t[]){0, single ? 1 : STREAMS}};
    seedd_draw_options options = {
        .size = sizeof options,
        .global_shape = (int64_t[]){1, INT64_MAX},
        .origin = (int64_t[]){0, (single ? turn * STREAMS + stream : turn) * WORDS},
        .rows = &rows,
        .offset = &offset};
    return seedd_generator_bits(generator, &out, &options);
}

int main(int argc, char **argv) {
    static uint32_t words[STREAMS * WORDS];
    static seedd_generator *generators[STREAMS];
    const char *const choices[] = {"one", "seeds", "ranks", "offsets", "rows"};
    const char *what = nullptr;
    for (size_t i = 0; argc == 2 && i < sizeof choices / sizeof *choices; i++)
        what = strcmp(argv[1], choices[i]) == 0 ? choices[i] : what;
    if (!what) {
        fputs("usage: interleave one|seeds|ranks|offsets|rows\n", stderr);
        return 2;
    }
    seedd_status status = SEEDD_OK;
    for (int32_t i = 0; status == SEEDD_OK && i < STREAMS; i++)
        status = open_neighbour(what, i, &generators[i]);
    for (int64_t turn = 0; status == SEEDD_OK; turn++) {
        for (int64_t i = 0; status == SEEDD_OK && i < STREAMS; i++)
            status = draw_words(what, generators[i], i, turn, words);
        if (status == SEEDD_OK && fwrite(words, sizeof words, 1, stdout) != 1)
            return 0;
    }
    fprintf(stderr, "interleave: %s\n", seedd_error_message());
    return 1;
}
