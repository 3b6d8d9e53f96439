/* The gateway's JSON. Bytes are base64, 64-bit numbers are strings, and a field at its default is
 * left out. The gateway ignores a field that it does not know, so every name is spelt only here. */
#pragma once

#include <jansson.h>

#include "daemon/cluster/kv.h"

/* These return NULL without memory. */
json_t *encode_transaction(const struct transaction *transaction);
json_t *encode_range(const char *key);
json_t *encode_watch(const char *key);
json_t *encode_lease(int64_t lease, uint64_t seconds);

int64_t decode_number(const json_t *object, const char *field);

/* Each adds to the snapshot what one kind of answer says. */
void decode_range(const json_t *answer, const ProtobufCMessageDescriptor *type,
                  struct snapshot *snapshot);
void decode_transaction(const json_t *answer, const ProtobufCMessageDescriptor *type,
                        struct snapshot *snapshot);
void decode_events(const json_t *answer, const ProtobufCMessageDescriptor *type,
                   struct snapshot *snapshot);

void snapshot_clear(struct snapshot *snapshot);
