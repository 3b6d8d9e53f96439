#include "daemon/cluster/key.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define ROOT "seedd/1/"

__attribute__((format(printf, 2, 0))) static void append(struct key *key, const char *format,
                                                         va_list values) {
    vsnprintf(key->text + key->length, sizeof key->text - key->length, format, values);
    key->length += strlen(key->text + key->length);
}

void key_append(struct key *key, const char *format, ...) {
    va_list values;
    va_start(values, format);
    append(key, format, values);
    va_end(values);
}

void key_append_name(struct key *key, const char *name) {
    for (; *name; name++) {
        unsigned char byte = *name;
        if (byte == '/' || byte == '%' || byte < ' ' || byte == 0x7f)
            key_append(key, "%%%02X", byte);
        else
            key_append(key, "%c", byte);
    }
}

struct key key_of_job(uid_t uid, const char *section, const char *job) {
    struct key key = {};
    key_append(&key, ROOT "%u/%s/", uid, section);
    key_append_name(&key, job);
    return key;
}

struct key key_in_run(uid_t uid, uint64_t id, const char *format, ...) {
    struct key key = {};
    key_append(&key, ROOT "%u/runs/%016" PRIx64 "/", uid, id);
    va_list values;
    va_start(values, format);
    append(&key, format, values);
    va_end(values);
    return key;
}
