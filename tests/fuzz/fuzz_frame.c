/* Bytes arrive in pieces of any size. Each frame that is decoded must be exactly what was sent, and
 * each message that parses must survive being packed again. */
#include <sys/socket.h>
#include <unistd.h>

#include "proto/frame.h"
#include "proto/limits.h"
#include "proto/message.h"
#include "proto/wire.pb-c.h"
#include "tests/fuzz/input.h"

static void require_next(struct input *sent, const void *decoded, size_t bytes) {
    struct input part = take_part(sent, bytes);
    require(part.size == bytes && (bytes == 0 || memcmp(part.data, decoded, bytes) == 0));
}

static void parse(const ProtobufCMessageDescriptor *type, const struct frame_reader *reader) {
    ProtobufCMessage *message =
        protobuf_c_message_unpack(type, nullptr, reader->header.message_bytes, reader->message);
    void *copy = message ? message_copy(message) : nullptr;
    require(!message || copy);
    message_free(copy);
    message_free(message);
}

/* False once the stream is refused. */
static bool decode(int fd, struct frame_reader *reader, struct input *sent) {
    const struct frame_header *header = &reader->header;
    for (bool complete;;) {
        if (frame_read_header(fd, reader, &complete) != SEEDD_OK)
            return false;
        if (!complete)
            return true;
        if (header->message_bytes > LIMIT_REQUEST_BYTES || header->blob_bytes > LIMIT_REQUEST_BYTES)
            return false;
        require_ok(frame_read_body(fd, reader, &complete));
        if (!complete)
            return true;
        require_next(sent, header, sizeof *header);
        require_next(sent, reader->message, header->message_bytes);
        require_next(sent, reader->extras.blob, header->blob_bytes);
        parse(&wire__request__descriptor, reader);
        parse(&wire__reply__descriptor, reader);
        frame_reader_reset(reader);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct input input = {data, size};
    size_t piece_bytes = take_byte(&input) + 1;
    struct input sent = input;
    int pair[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
    struct frame_reader reader = {};
    for (bool accepted = true; accepted && input.size > 0;) {
        struct input piece = take_part(&input, piece_bytes);
        require(write(pair[0], piece.data, piece.size) == (ssize_t)piece.size);
        accepted = decode(pair[1], &reader, &sent);
    }
    frame_reader_reset(&reader);
    close(pair[0]);
    close(pair[1]);
    return 0;
}
