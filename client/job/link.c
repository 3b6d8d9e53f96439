#include "client/job/link.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/limits.h"

seedd_status link_open(struct link *link, int fd, const struct wait *wait) {
    *link = (struct link){.fd = fd};
    Wire__Hello hello = WIRE__HELLO__INIT;
    hello.version = WIRE__VERSION__VERSION_CURRENT;
    Wire__Request request = REQUEST(HELLO, hello, &hello);
    int process = (int)syscall(SYS_pidfd_open, getpid(), 0);
    struct frame_extras extras = {.descriptors = {process}, .descriptor_count = process >= 0};
    seedd_status status = link_send(link, &request, &extras, wait);
    if (process >= 0)
        close(process);
    return status;
}

void link_abandon(struct link *link) {
    if (link->fd >= 0)
        close(link->fd);
    frame_reader_reset(&link->reader);
    *link = (struct link){.fd = -1};
}

void link_close(struct link *link) {
    if (link->fd >= 0)
        shutdown(link->fd, SHUT_RDWR);
    link_abandon(link);
}

static seedd_status give_up(struct link *link, seedd_status status) {
    link_close(link);
    return status == SEEDD_ERROR_DAEMON ? FAIL(status, "the daemon closed the connection") : status;
}

static seedd_status read_reply(struct link *link, Wire__Reply **reply) {
    struct frame_reader *reader = &link->reader;
    const struct frame_header *header = &reader->header;
    if (reader->received == sizeof *header + header->message_bytes && reader->message)
        frame_reader_reset(reader);
    bool complete;
    TRY(frame_read_header(link->fd, reader, &complete));
    if (!complete)
        return SEEDD_OK;
    if (header->message_bytes > LIMIT_REPLY_BYTES || header->blob_bytes > 0)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the daemon's reply is too large");
    TRY(frame_read_body(link->fd, reader, &complete));
    if (complete &&
        !(*reply = wire__reply__unpack(nullptr, header->message_bytes, reader->message)))
        return FAIL(SEEDD_ERROR_PROTOCOL, "the daemon's reply is malformed");
    return SEEDD_OK;
}

seedd_status link_poll(struct link *link, Wire__Reply **reply) {
    for (;;) {
        *reply = nullptr;
        seedd_status status = read_reply(link, reply);
        if (status != SEEDD_OK)
            return give_up(link, status);
        if (!*reply)
            return SEEDD_OK;
        link->unanswered -= link->unanswered > 0;
        if ((*reply)->code != SEEDD_OK)
            status = FAIL((seedd_status)(*reply)->code, "%s", (*reply)->message);
        else if (link->unanswered == 0)
            return SEEDD_OK;
        message_free(*reply);
        *reply = nullptr;
        /* Later requests counted on this one. */
        if (status != SEEDD_OK && link->unanswered > 0)
            link_close(link);
        TRY(status);
    }
}

static seedd_status write_frame(int fd, struct frame_writer *writer, const struct wait *wait) {
    for (;;) {
        bool complete;
        TRY(frame_write(fd, writer, &complete));
        if (complete)
            return SEEDD_OK;
        /* Descriptors may have to wait although the socket has room. */
        TRY(writer->sent ? wait_for(wait, fd, POLLOUT) : wait_pause(wait));
    }
}

seedd_status link_send(struct link *link, const Wire__Request *request,
                       const struct frame_extras *extras, const struct wait *wait) {
    struct frame_writer writer;
    seedd_status status = frame_writer_start(&writer, &request->base, extras);
    if (status == SEEDD_OK)
        status = write_frame(link->fd, &writer, wait);
    frame_writer_reset(&writer);
    link->unanswered++;
    if (status == SEEDD_OK)
        return SEEDD_OK;
    if (status == SEEDD_ERROR_DAEMON) {
        /* A daemon that hangs up has usually said why. */
        Wire__Reply *reply;
        seedd_status reason = link_poll(link, &reply);
        message_free(reply);
        status = reason == SEEDD_OK ? status : reason;
    }
    return give_up(link, status);
}

seedd_status link_call(struct link *link, const Wire__Request *request,
                       const struct frame_extras *extras, const struct wait *wait,
                       Wire__Reply__BodyCase expected, Wire__Reply **reply) {
    *reply = nullptr;
    TRY(link_send(link, request, extras, wait));
    while (!*reply) {
        seedd_status status = wait_for(wait, link->fd, POLLIN);
        if (status != SEEDD_OK)
            return give_up(link, status);
        TRY(link_poll(link, reply));
    }
    if ((*reply)->body_case == expected)
        return SEEDD_OK;
    message_free(*reply);
    *reply = nullptr;
    return give_up(link, FAIL(SEEDD_ERROR_PROTOCOL, "the daemon answered another request"));
}
