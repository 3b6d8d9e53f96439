#include "proto/name.h"

#include <stdint.h>
#include <string.h>

#include "proto/error.h"
#include "proto/limits.h"

int name_character_bytes(const unsigned char *text) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    int bytes = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fU >> bytes);
    for (int at = 1; at < bytes; at++) {
        if ((text[at] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[at] & 0x3fU);
    }
    return code < smallest[bytes] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                          : bytes;
}

seedd_status name_check(const char *name, const char *role) {
    if (!name || !*name)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the %s name is %s", role, name ? "empty" : "NULL");
    size_t length = strnlen(name, LIMIT_NAME_BYTES + 1);
    if (length > LIMIT_NAME_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "the %s name is longer than %d bytes", role,
                    LIMIT_NAME_BYTES);
    for (size_t at = 0; at < length;) {
        int bytes = name_character_bytes((const unsigned char *)name + at);
        if (bytes == 0)
            return FAIL(SEEDD_ERROR_ARGUMENT, "the %s name is not UTF-8 at byte %zu", role, at);
        at += bytes;
    }
    return SEEDD_OK;
}
