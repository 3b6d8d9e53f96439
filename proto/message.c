#include "proto/message.h"

#include <stdlib.h>

#include "proto/error.h"

uint8_t *message_pack(const ProtobufCMessage *message, size_t *bytes) {
    *bytes = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = malloc(*bytes + 1);
    if (packed)
        protobuf_c_message_pack(message, packed);
    else
        error_set_message("no memory for a message");
    return packed;
}

void *message_copy(const ProtobufCMessage *message) {
    size_t bytes;
    uint8_t *packed = message_pack(message, &bytes);
    void *copy =
        packed ? protobuf_c_message_unpack(message->descriptor, nullptr, bytes, packed) : nullptr;
    free(packed);
    if (!copy)
        error_set_message("no memory for a message");
    return copy;
}

void message_free(void *message) {
    protobuf_c_message_free_unpacked(message, nullptr);
}
