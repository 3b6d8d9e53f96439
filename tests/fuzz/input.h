/* The fuzzer's bytes, taken from the front. Past their end come zeros. */
#pragma once

#include <stdint.h>
#include <string.h>

#include "tests/support/require.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
    const uint8_t *data;
    size_t size;
};

/* Up to `size` bytes. */
static inline struct input take_part(struct input *input, size_t size) {
    struct input part = {input->data, size < input->size ? size : input->size};
    input->data += part.size;
    input->size -= part.size;
    return part;
}

static inline uint64_t take_number(struct input *input, size_t bytes) {
    uint64_t number = 0;
    struct input part = take_part(input, bytes);
    memcpy(&number, part.data, part.size);
    return number;
}

static inline uint8_t take_byte(struct input *input) {
    return take_number(input, 1);
}

/* Mostly tiny, so that separate fields agree; else at an edge, or anything. */
static inline uint64_t take_value(struct input *input) {
    uint8_t choice = take_byte(input);
    if (choice < 192)
        return choice % 4;
    if (choice < 208)
        return UINT64_MAX - choice % 4;
    if (choice < 240)
        return (UINT64_C(1) << take_byte(input) % 64) - choice % 2;
    return take_number(input, 8);
}
