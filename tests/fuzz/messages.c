#include "tests/fuzz/messages.h"

uint64_t messages_run_key;

static void put(struct packed *into, const void *bytes, size_t size) {
    memcpy(into->bytes + into->size, bytes, size);
    into->size += size;
}

static void put_varint(struct packed *into, uint64_t value) {
    for (; value >= 128; value >>= 7)
        into->bytes[into->size++] = value | 128;
    into->bytes[into->size++] = value;
}

static void make_text(struct input *input, struct packed *into) {
    static const char *const names[] = {"test", "dp", "tp", ""};
    uint8_t choice = take_byte(input);
    struct input text =
        choice < 224 ? (struct input){(const uint8_t *)names[choice % 4], strlen(names[choice % 4])}
                     : take_part(input, choice - 224);
    put(into, text.data, text.size);
}

/* NOLINTBEGIN(misc-no-recursion): no message contains itself. */
void messages_make_field(struct input *input, const ProtobufCFieldDescriptor *field,
                         struct packed *into) {
    struct packed value;
    value.size = 0;
    ProtobufCWireType kind = PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        messages_make(input, field->descriptor, &value);
    } else if (field->type == PROTOBUF_C_TYPE_STRING || field->type == PROTOBUF_C_TYPE_BYTES) {
        make_text(input, &value);
    } else if (field->type == PROTOBUF_C_TYPE_FIXED64) {
        kind = PROTOBUF_C_WIRE_TYPE_64BIT;
        uint64_t number = take_value(input);
        put(&value, number == 1 ? &messages_run_key : &number, sizeof number);
    } else {
        kind = PROTOBUF_C_WIRE_TYPE_VARINT;
        put_varint(&value, take_value(input));
    }
    if (into->size + value.size + 20 > sizeof into->bytes)
        return;
    put_varint(into, field->id << 3 | kind);
    if (kind == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        put_varint(into, value.size);
    put(into, value.bytes, value.size);
}

void messages_make(struct input *input, const ProtobufCMessageDescriptor *type,
                   struct packed *into) {
    for (unsigned at = 0; at < type->n_fields; at++) {
        const ProtobufCFieldDescriptor *field = &type->fields[at];
        uint64_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            count = take_value(input) % 11;
        else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            count = take_byte(input) < 240;
        while (count--)
            messages_make_field(input, field, into);
    }
}
/* NOLINTEND(misc-no-recursion) */
