#include "client/broadcast/packing.h"

#include <stdlib.h>
#include <string.h>

static void append(struct packer *packer, const void *data, size_t size) {
    if (size > packer->capacity - packer->size) {
        size_t capacity = 2 * (packer->size + size);
        uint8_t *grown = realloc(packer->data, capacity);
        if (!grown) {
            packer->failed = true;
            return;
        }
        packer->data = grown;
        packer->capacity = capacity;
    }
    memcpy(packer->data + packer->size, data, size);
    packer->size += size;
}

void pack_number(struct packer *packer, uint64_t number) {
    do {
        uint8_t byte = (number & 0x7F) | (number > 0x7F ? 0x80 : 0);
        append(packer, &byte, 1);
        number >>= 7;
    } while (number > 0);
}

void pack_text(struct packer *packer, const char *text) {
    append(packer, text, strlen(text) + 1);
}

uint64_t unpack_number(struct unpacker *unpacker) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && unpacker->next < unpacker->end; shift += 7) {
        uint8_t byte = *unpacker->next++;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte <= 0x7F)
            break;
    }
    return number;
}

const char *unpack_text(struct unpacker *unpacker) {
    const uint8_t *text = unpacker->next;
    const uint8_t *terminator = memchr(text, 0, (size_t)(unpacker->end - text));
    unpacker->next = terminator ? terminator + 1 : unpacker->end;
    return terminator ? (const char *)text : "";
}
