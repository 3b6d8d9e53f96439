#include "proto/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/name.h"

enum {
    LISTED_RANGES = 32
};

void text_append(struct text *text, const char *format, ...) {
    size_t room = sizeof text->bytes - text->length;
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(text->bytes + text->length, room, format, arguments);
    va_end(arguments);
    if (wanted > 0)
        text->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

void text_append_ranks(struct text *text, const int32_t *ranks, size_t count) {
    text_append(text, "rank%s", count == 1 ? "" : "s");
    size_t at = 0;
    for (int range = 0; at < count && range < LISTED_RANGES; range++) {
        size_t last = at;
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1)
            last++;
        text_append(text, "%s %d", range ? "," : "", ranks[at]);
        if (last > at + 1) {
            text_append(text, "-%d", ranks[last]);
            at = last;
        }
        at++;
    }
    if (at < count)
        text_append(text, " and %zu more", count - at);
}

static bool is_control(const unsigned char *character) {
    if (character[0] == 0xc2) /* U+0080 to U+009F */
        return character[1] < 0xa0;
    if (character[0] == 0xd8) /* U+061C */
        return character[1] == 0x9c;
    if (character[0] == 0xe2) /* U+200E, U+200F, U+2028 to U+202E, and U+2066 to U+2069 */
        return (character[1] == 0x80 && (character[2] == 0x8e || character[2] == 0x8f)) ||
               (character[1] == 0x80 && character[2] >= 0xa8 && character[2] <= 0xae) ||
               (character[1] == 0x81 && character[2] >= 0xa6 && character[2] <= 0xa9);
    return character[0] < ' ' || character[0] == 0x7f || character[0] == '\\';
}

void text_append_escaped(struct text *text, const char *raw) {
    for (const unsigned char *at = (const unsigned char *)raw; *at;) {
        int bytes = name_character_bytes(at);
        if (bytes == 0 || is_control(at)) {
            text_append(text, "\\x%02x", *at++);
        } else {
            text_append(text, "%.*s", bytes, at);
            at += bytes;
        }
    }
}
