/* Lays out the parts of a gather as proto/gathered.h says. A large block is a sealed memfd that
 * every rank maps, so the daemon writes it once however many ranks there are. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <seedd/status.h>

struct part {
    void *data; /* NULL if it is empty, or if `original` is another position */
    size_t size;
    int32_t original; /* the position whose bytes it has */
};

struct block {
    uint8_t *bytes; /* NULL if it is in `fd` */
    size_t size;
    int fd;
};

seedd_status block_create(const struct part *parts, int32_t count, struct block *block);
void block_release(struct block *block);
