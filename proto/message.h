/* What protobuf-c lacks. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* Both return NULL without memory, and set the error message. */
uint8_t *message_pack(const ProtobufCMessage *message, size_t *bytes);
void *message_copy(const ProtobufCMessage *message);

/* Frees a copy or an unpacked message of any type, or nothing if it is NULL. */
void message_free(void *message);
