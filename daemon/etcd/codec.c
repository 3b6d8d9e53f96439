#include "daemon/etcd/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/message.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static json_t *encode_bytes(const void *data, size_t size) {
    const uint8_t *bytes = data;
    char *text = bytes ? malloc(size / 3 * 4 + 4) : nullptr;
    size_t length = 0;
    for (size_t at = 0; text && at < size; at += 3) {
        uint32_t group = 0;
        for (size_t byte = at; byte < at + 3; byte++)
            group = group << 8 | (byte < size ? bytes[byte] : 0);
        for (size_t digit = 0; digit < 4; digit++)
            text[length++] =
                (char)(at + digit <= size ? alphabet[group >> (18 - 6 * digit) & 63] : '=');
    }
    json_t *string = json_stringn_nocheck(text, length);
    free(text);
    return string;
}

/* The result ends with an extra zero byte. */
static void *decode_bytes(const json_t *string, size_t *size) {
    uint8_t digits[256] = {};
    for (uint8_t digit = 0; digit < 64; digit++)
        digits[(uint8_t)alphabet[digit]] = digit;
    const char *text = json_string_value(string);
    size_t length = json_string_length(string);
    uint8_t *bytes = calloc(1, length / 4 * 3 + 3);
    uint32_t group = 0;
    *size = 0;
    for (size_t at = 0; bytes && at < length && text[at] != '='; at++) {
        group = group << 6 | digits[(uint8_t)text[at]];
        if (at % 4)
            bytes[(*size)++] = (uint8_t)(group >> (6 - 2 * (at % 4)));
    }
    return bytes;
}

static json_t *encode_number(int64_t number) {
    return json_sprintf("%" PRId64, number);
}

static json_t *encode_key(const char *key) {
    return encode_bytes(key, strlen(key));
}

/* Takes over both. A request with a part missing could do harm, so then there is none. */
static json_t *with(json_t *object, const char *field, json_t *value) {
    if (json_object_set_new(object, field, value) == 0)
        return object;
    json_decref(object);
    return nullptr;
}

static bool is_folder(const char *key) {
    return key[strlen(key) - 1] == '/';
}

json_t *encode_range(const char *key) {
    json_t *range = with(json_object(), "key", encode_key(key));
    if (!is_folder(key))
        return range;
    char *end = strdup(key);
    if (end)
        end[strlen(end) - 1]++;
    range = with(range, "range_end", encode_bytes(end, strlen(key)));
    free(end);
    return range;
}

static json_t *encode_guard(const struct guard *guard) {
    bool or_older = guard->or_older || is_folder(guard->key);
    json_t *compare = with(encode_range(guard->key), "target", json_string("MOD"));
    compare = with(compare, "result", json_string(or_older ? "LESS" : "EQUAL"));
    return with(compare, "mod_revision", encode_number(guard->revision + or_older));
}

static json_t *encode_put(const struct change *change, int64_t lease) {
    size_t size;
    uint8_t *packed = message_pack(change->value, &size);
    json_t *put = with(encode_range(change->key), "value", encode_bytes(packed, size));
    free(packed);
    return json_pack("{so}", "request_put", with(put, "lease", encode_number(lease)));
}

static json_t *encode_keeping(const char *key) {
    return json_pack("{s{s[{so ss ss ss}] s[{s{so sb}}]}}", "request_txn", "compare", "key",
                     encode_key(key), "target", "LEASE", "result", "GREATER", "lease", "0",
                     "success", "request_put", "key", encode_key(key), "ignore_value", true);
}

static json_t *encode_change(const struct change *change) {
    if (change->keep)
        return encode_keeping(change->key);
    if (!change->value) {
        json_t *range = encode_range(change->key);
        if (change->until)
            range = with(range, "range_end", encode_key(change->until));
        return json_pack("{so}", "request_delete_range", range);
    }
    json_t *put = encode_put(change, change->lease);
    const char *absent = change->if_absent ? change->key : change->kept_by;
    if (!absent)
        return put;
    json_t *choice = json_pack("{s[o] s[o]}", "compare",
                               encode_guard(&(struct guard){.key = absent}), "success", put);
    if (change->kept_by)
        choice = with(choice, "failure", json_pack("[o]", encode_put(change, 0)));
    return json_pack("{so}", "request_txn", choice);
}

json_t *encode_transaction(const struct transaction *transaction) {
    json_t *guards = json_array();
    json_t *success = json_array();
    json_t *failure = json_array();
    int failed = 0;
    for (size_t at = 0; at < 2 && transaction->guards[at].key; at++)
        failed |= json_array_append_new(guards, encode_guard(&transaction->guards[at]));
    for (size_t at = 0; at < KV_MOST_CHANGES && transaction->changes[at].key; at++)
        failed |= json_array_append_new(success, encode_change(&transaction->changes[at]));
    if (transaction->read) {
        json_t *range = encode_range(transaction->read);
        if (transaction->count_only)
            range = with(range, "count_only", json_true());
        json_t *read = json_pack("{so}", "request_range", range);
        failed |= json_array_append(success, read);
        failed |= json_array_append_new(failure, read);
    }
    json_t *request =
        json_pack("{so so so}", "compare", guards, "success", success, "failure", failure);
    if (!failed)
        return request;
    json_decref(request);
    return nullptr;
}

json_t *encode_watch(const char *key) {
    return json_pack("{so}", "create_request", encode_range(key));
}

json_t *encode_lease(int64_t lease, uint64_t seconds) {
    return json_pack("{so so}", "ID", encode_number(lease), "TTL", encode_number((int64_t)seconds));
}

int64_t decode_number(const json_t *object, const char *field) {
    const char *digits = json_string_value(json_object_get(object, field));
    return digits ? strtoll(digits, nullptr, 10) : 0;
}

static size_t lower_bound(const struct snapshot *snapshot, const char *key) {
    size_t at = snapshot->count;
    while (at > 0 && strcmp(snapshot->entries[at - 1].key, key) >= 0)
        at--;
    return at;
}

static void release_entry(struct entry *entry) {
    free(entry->key);
    message_free(entry->value);
}

static void remove_key(struct snapshot *snapshot, const char *key) {
    size_t at = lower_bound(snapshot, key);
    if (at == snapshot->count || strcmp(snapshot->entries[at].key, key) != 0)
        return;
    struct entry *place = &snapshot->entries[at];
    release_entry(place);
    memmove(place, place + 1, (--snapshot->count - at) * sizeof *place);
}

static bool insert(struct snapshot *snapshot, struct entry entry) {
    size_t at = lower_bound(snapshot, entry.key);
    struct entry *entries = reallocarray(snapshot->entries, snapshot->count + 1, sizeof entry);
    if (!entries)
        return false;
    memmove(entries + at + 1, entries + at, (snapshot->count++ - at) * sizeof entry);
    entries[at] = entry;
    snapshot->entries = entries;
    return true;
}

/* A `type` of NULL means that the key was deleted. */
static void apply(const json_t *pair, const ProtobufCMessageDescriptor *type,
                  struct snapshot *snapshot) {
    size_t size;
    struct entry entry = {decode_bytes(json_object_get(pair, "key"), &size),
                          decode_number(pair, "mod_revision"), nullptr};
    uint8_t *packed = decode_bytes(json_object_get(pair, "value"), &size);
    if (entry.key)
        remove_key(snapshot, entry.key);
    if (entry.key && packed && type)
        entry.value = protobuf_c_message_unpack(type, nullptr, size, packed);
    free(packed);
    if (entry.revision > snapshot->revision)
        snapshot->revision = entry.revision;
    if (entry.value && insert(snapshot, entry))
        return;
    snapshot->damaged |= type != nullptr;
    release_entry(&entry);
}

void decode_range(const json_t *answer, const ProtobufCMessageDescriptor *type,
                  struct snapshot *snapshot) {
    const json_t *pairs = json_object_get(answer, "kvs");
    for (size_t at = 0; at < json_array_size(pairs); at++)
        apply(json_array_get(pairs, at), type, snapshot);
    snapshot->total = decode_number(answer, "count");
    snapshot->revision = decode_number(json_object_get(answer, "header"), "revision");
}

void decode_transaction(const json_t *answer, const ProtobufCMessageDescriptor *type,
                        struct snapshot *snapshot) {
    const json_t *responses = json_object_get(answer, "responses");
    const json_t *last = json_array_get(responses, json_array_size(responses) - 1);
    decode_range(json_object_get(last, "response_range"), type, snapshot);
    snapshot->revision = decode_number(json_object_get(answer, "header"), "revision");
    snapshot->applied = json_is_true(json_object_get(answer, "succeeded"));
}

/* Skips what the snapshot has seen. The header may be ahead of the events sent so far, so the
 * snapshot takes their revision. */
void decode_events(const json_t *answer, const ProtobufCMessageDescriptor *type,
                   struct snapshot *snapshot) {
    const json_t *events = json_object_get(answer, "events");
    int64_t seen = snapshot->revision;
    for (size_t at = 0; at < json_array_size(events); at++) {
        const json_t *event = json_array_get(events, at);
        const char *kind = json_string_value(json_object_get(event, "type"));
        bool deleted = kind && strcmp(kind, "DELETE") == 0;
        const json_t *pair = json_object_get(event, "kv");
        if (decode_number(pair, "mod_revision") > seen)
            apply(pair, deleted ? nullptr : type, snapshot);
    }
}

void snapshot_clear(struct snapshot *snapshot) {
    for (size_t at = 0; at < snapshot->count; at++)
        release_entry(&snapshot->entries[at]);
    free(snapshot->entries);
    *snapshot = (struct snapshot){};
}
