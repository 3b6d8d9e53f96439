/* Makes protobuf messages from the fuzzer's bytes by walking the schema, so that nearly all parse
 * and a new field or request is covered with no change here. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "tests/fuzz/input.h"

struct packed {
    size_t size;
    uint8_t bytes[4096];
};

/* A value that no fuzzer could guess, which fixed64 fields often get. */
extern uint64_t messages_run_key;

/* Both append. A field that does not fit is left out. */
void messages_make(struct input *input, const ProtobufCMessageDescriptor *type,
                   struct packed *into);
void messages_make_field(struct input *input, const ProtobufCFieldDescriptor *field,
                         struct packed *into);
