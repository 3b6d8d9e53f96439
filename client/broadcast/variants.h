/* Shows every rank the distinct values that the ranks hold. When all hold the same one, only its
 * digest travels, however long it is. */
#pragma once

#include "client/broadcast/call.h"

struct variant {
    int32_t holder; /* the first position that has it */
    size_t size;
    const uint8_t *data; /* NULL if it was not fetched */
};

struct variants {
    int32_t count;
    struct variant *list; /* in the order of their holders */
    int32_t *of_position; /* indices into the list */
    uint8_t *storage;
};

/* Collective. Fetches at most the first `wanted` variants. `mine` outlives the result, which needs
 * releasing even after a failure. */
seedd_status variants_gather(struct call *call, struct exchange_part mine, int32_t wanted,
                             struct variants *variants);
void variants_release(struct variants *variants);
