/* Frames on a Unix socket, for both sides: a header, a protobuf message, then a blob. Descriptors
 * travel with the header. Nothing here blocks or raises SIGPIPE. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

#include <seedd/status.h>

#define FRAME_MAGIC UINT32_C(0x64646573) /* "sedd" */

enum {
    FRAME_DESCRIPTORS = 2
};

struct frame_header {
    uint32_t magic;
    uint32_t descriptor_count;
    uint32_t message_bytes;
    uint32_t blob_bytes;
};

struct frame_extras {
    void *blob;
    size_t blob_bytes;
    int descriptors[FRAME_DESCRIPTORS];
    size_t descriptor_count;
};

/* Starts zeroed. To keep the blob or a descriptor, replace it in `extras` with NULL or -1. */
struct frame_reader {
    struct frame_header header;
    size_t received;
    uint8_t *message;
    struct frame_extras extras;
};

/* Both read what has arrived. Between them, the caller decides whether it accepts the sizes. A
 * closed socket is SEEDD_ERROR_DAEMON. */
seedd_status frame_read_header(int fd, struct frame_reader *reader, bool *complete);
seedd_status frame_read_body(int fd, struct frame_reader *reader, bool *complete);
void frame_reader_reset(struct frame_reader *reader);

struct frame_writer {
    uint8_t *head; /* the header and the message */
    size_t head_bytes;
    size_t sent;
    struct frame_extras extras; /* borrowed; the descriptors only until `sent` is above 0 */
};

/* `extras` may be NULL. */
seedd_status frame_writer_start(struct frame_writer *writer, const ProtobufCMessage *message,
                                const struct frame_extras *extras);
seedd_status frame_write(int fd, struct frame_writer *writer, bool *complete);
void frame_writer_reset(struct frame_writer *writer);
