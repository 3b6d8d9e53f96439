/* The bytes in which ranks describe their tensors: numbers of seven bits a byte, and C strings. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. The user frees `data`, and checks `failed` once, at the end. */
struct packer {
    uint8_t *data;
    size_t size, capacity;
    bool failed;
};

void pack_number(struct packer *packer, uint64_t number);
void pack_text(struct packer *packer, const char *text);

/* Past the end, numbers are 0 and texts are empty. */
struct unpacker {
    const uint8_t *next, *end;
};

uint64_t unpack_number(struct unpacker *unpacker);
const char *unpack_text(struct unpacker *unpacker);
