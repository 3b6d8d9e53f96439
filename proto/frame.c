#include "proto/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/error.h"

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(FRAME_DESCRIPTORS * sizeof(int))];
};

/* ETOOMANYREFS: too many of this user's descriptors are in transit, until they are received. */
static seedd_status check_errno(void) {
    if (errno == EAGAIN || errno == EINTR || errno == ETOOMANYREFS)
        return SEEDD_OK;
    if (errno == EPIPE || errno == ECONNRESET)
        return FAIL(SEEDD_ERROR_DAEMON, "the connection was closed");
    return FAIL(SEEDD_ERROR_SYSTEM, "cannot use the socket: %s", strerror(errno));
}

static seedd_status receive(int fd, struct msghdr *packet, struct frame_reader *reader) {
    ssize_t bytes = recvmsg(fd, packet, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (bytes == 0)
        errno = ECONNRESET;
    if (bytes <= 0) {
        packet->msg_controllen = 0;
        return check_errno();
    }
    reader->received += bytes;
    return SEEDD_OK;
}

seedd_status frame_read_header(int fd, struct frame_reader *reader, bool *complete) {
    struct frame_header *header = &reader->header;
    struct frame_extras *extras = &reader->extras;
    *complete = reader->received >= sizeof *header;
    if (*complete)
        return SEEDD_OK;

    union control control;
    struct iovec rest = {(char *)header + reader->received, sizeof *header - reader->received};
    struct msghdr packet = {.msg_iov = &rest,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    TRY(receive(fd, &packet, reader));
    struct cmsghdr *rights = CMSG_FIRSTHDR(&packet);
    if (rights && rights->cmsg_type == SCM_RIGHTS) {
        extras->descriptor_count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(extras->descriptors, CMSG_DATA(rights), extras->descriptor_count * sizeof(int));
    }
    if (packet.msg_flags & MSG_CTRUNC)
        return FAIL(SEEDD_ERROR_LIMIT, "cannot receive a descriptor: too many open files");
    if (reader->received < sizeof *header && extras->descriptor_count == 0)
        return SEEDD_OK;
    if (reader->received < sizeof *header || header->magic != FRAME_MAGIC ||
        header->descriptor_count != extras->descriptor_count)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the peer does not speak seedd's protocol");
    *complete = true;
    return SEEDD_OK;
}

/* What is left of two buffers once `done` bytes have passed. */
static void skip(struct iovec parts[2], size_t done) {
    for (int at = 0; at < 2 && done > 0; at++) {
        size_t step = done < parts[at].iov_len ? done : parts[at].iov_len;
        parts[at].iov_base = (char *)parts[at].iov_base + step;
        parts[at].iov_len -= step;
        done -= step;
    }
}

seedd_status frame_read_body(int fd, struct frame_reader *reader, bool *complete) {
    const struct frame_header *header = &reader->header;
    struct frame_extras *extras = &reader->extras;
    if (!reader->message) {
        reader->message = malloc((size_t)header->message_bytes + 1);
        extras->blob_bytes = header->blob_bytes;
        extras->blob = header->blob_bytes ? malloc(header->blob_bytes) : nullptr;
        if (!reader->message || (header->blob_bytes && !extras->blob))
            return FAIL(SEEDD_ERROR_MEMORY, "no memory for a frame");
    }
    size_t total = sizeof *header + header->message_bytes + header->blob_bytes;
    if (reader->received < total) {
        struct iovec parts[] = {{reader->message, header->message_bytes},
                                {extras->blob, header->blob_bytes}};
        skip(parts, reader->received - sizeof *header);
        TRY(receive(fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, reader));
    }
    *complete = reader->received == total;
    return SEEDD_OK;
}

void frame_reader_reset(struct frame_reader *reader) {
    free(reader->message);
    free(reader->extras.blob);
    for (size_t at = 0; at < reader->extras.descriptor_count; at++) {
        if (reader->extras.descriptors[at] >= 0)
            close(reader->extras.descriptors[at]);
    }
    *reader = (struct frame_reader){};
}

seedd_status frame_writer_start(struct frame_writer *writer, const ProtobufCMessage *message,
                                const struct frame_extras *extras) {
    *writer = (struct frame_writer){};
    if (extras)
        writer->extras = *extras;
    struct frame_header header = {FRAME_MAGIC, writer->extras.descriptor_count,
                                  protobuf_c_message_get_packed_size(message),
                                  writer->extras.blob_bytes};
    writer->head = malloc(sizeof header + header.message_bytes);
    if (!writer->head)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a frame");
    writer->head_bytes = sizeof header + header.message_bytes;
    memcpy(writer->head, &header, sizeof header);
    protobuf_c_message_pack(message, writer->head + sizeof header);
    return SEEDD_OK;
}

seedd_status frame_write(int fd, struct frame_writer *writer, bool *complete) {
    const struct frame_extras *extras = &writer->extras;
    struct iovec parts[] = {{writer->head, writer->head_bytes}, {extras->blob, extras->blob_bytes}};
    skip(parts, writer->sent);
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    union control control = {.bytes = {0}};
    if (writer->sent == 0 && extras->descriptor_count > 0) {
        size_t bytes = extras->descriptor_count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), extras->descriptors, bytes);
        packet.msg_control = &control;
        packet.msg_controllen = CMSG_SPACE(bytes);
    }
    *complete = false;
    ssize_t bytes = sendmsg(fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (bytes < 0)
        return check_errno();
    writer->sent += bytes;
    *complete = writer->sent == writer->head_bytes + extras->blob_bytes;
    return SEEDD_OK;
}

void frame_writer_reset(struct frame_writer *writer) {
    free(writer->head);
    *writer = (struct frame_writer){};
}
