/* The result of a gather is one block for all ranks: a table with an entry for each position in
 * the group, then the parts. Equal parts may share their bytes. */
#pragma once

#include <stdint.h>

enum {
    GATHERED_ALIGNMENT = 16
};

struct gathered_entry {
    uint64_t at; /* from the start of the block; a multiple of GATHERED_ALIGNMENT */
    uint64_t size;
};
