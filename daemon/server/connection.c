#include "daemon/server/connection.h"

#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/jobs/requests.h"
#include "daemon/server/admin.h"
#include "daemon/server/descriptors.h"
#include "daemon/server/keeper.h"
#include "daemon/server/loans.h"
#include "daemon/server/process.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/message.h"

enum {
    FRAMES_PER_TURN = 4
};

struct connection {
    struct peer peer; /* first, so that a peer is its connection */
    LIST_ENTRY(connection) all;
    struct user *caller; /* pays for the connection; an administrator's peer is another user */
    bool administers;
    struct kept_page kept;
    int fd;
    uv_poll_t watch;
    uv_timer_t deadline;
    int closed_handles; /* of those two */
    struct process_tie tie;
    bool greeted;
    bool passed_descriptors; /* in the latest reply */
    bool answering;          /* a request has no reply yet */
    bool admitted;           /* the frame being read has been charged for */
    struct frame_reader reader;
    struct frame_writer writer; /* charged for while it holds a reply */
};

static LIST_HEAD(, connection) connections;
static void (*on_no_connections)(void);

static void on_ready(uv_poll_t *watch, int status, int events);

/* Says why, if the socket takes it at once. */
static void send_last_words(int fd, seedd_status status) {
    Wire__Reply reply = WIRE__REPLY__INIT;
    reply.code = status;
    reply.message = (char *)seedd_error_message();
    struct frame_writer writer;
    if (frame_writer_start(&writer, &reply.base, nullptr) == SEEDD_OK)
        frame_write(fd, &writer, &(bool){false});
    frame_writer_reset(&writer);
}

static uint64_t frame_bytes(const struct frame_header *header) {
    return (uint64_t)header->message_bytes + header->blob_bytes;
}

static seedd_status admit(struct connection *connection) {
    const struct frame_header *header = &connection->reader.header;
    struct user *user = connection->caller;
    if (connection->answering)
        return FAIL(SEEDD_ERROR_PROTOCOL, "a request came while the previous one was waiting");
    /* Descriptors in transit count against the daemon's limit, so they must not pile up. */
    int unread = 0;
    if (connection->passed_descriptors && ioctl(connection->fd, SIOCOUTQ, &unread) == 0 && unread)
        return FAIL(SEEDD_ERROR_PROTOCOL, "a request came before the previous reply was read");
    if (header->message_bytes > LIMIT_REQUEST_BYTES || header->blob_bytes > LIMIT_PART_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "a request may have %d bytes, and a blob of %d",
                    LIMIT_REQUEST_BYTES, LIMIT_PART_BYTES);
    TRY(user_charge_both(user, RESOURCE_QUEUED_BYTES, frame_bytes(header), RESOURCE_DESCRIPTORS,
                         header->descriptor_count));
    connection->admitted = true;
    return SEEDD_OK;
}

static void refund_frame(struct connection *connection) {
    const struct frame_header *header = &connection->reader.header;
    if (!connection->admitted)
        return;
    connection->admitted = false;
    user_refund(connection->caller, RESOURCE_QUEUED_BYTES, frame_bytes(header));
    user_refund(connection->caller, RESOURCE_DESCRIPTORS, header->descriptor_count);
}

static void drop_queued_reply(struct connection *connection) {
    user_refund(connection->caller, RESOURCE_QUEUED_BYTES, connection->writer.head_bytes);
    frame_writer_reset(&connection->writer);
}

static void on_handle_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    if (++connection->closed_handles == 2)
        free(connection);
}

static void release_user(struct user *user) {
    user_refund(user, RESOURCE_CONNECTIONS, 1);
    user_refund(user, RESOURCE_DESCRIPTORS, 1);
    user_release(user);
}

static void close_connection(struct connection *connection, bool stopping) {
    requests_on_close(&connection->peer, stopping);
    if (!stopping)
        keeper_follow(&connection->kept, &connection->peer);
    refund_frame(connection);
    frame_reader_reset(&connection->reader);
    drop_queued_reply(connection);
    process_untie(&connection->tie);
    uv_close((uv_handle_t *)&connection->deadline, on_handle_closed);
    uv_close((uv_handle_t *)&connection->watch, on_handle_closed);
    close(connection->fd);
    user_release(connection->peer.user);
    release_user(connection->caller);
    LIST_REMOVE(connection, all);
    if (LIST_EMPTY(&connections))
        on_no_connections();
}

void peer_reply(struct peer *peer, const Wire__Reply *reply, const struct frame_extras *extras) {
    if (peer->absent)
        return;
    struct connection *connection = (struct connection *)peer;
    connection->answering = false;
    connection->passed_descriptors = extras && extras->descriptor_count > 0;
    uv_timer_stop(&connection->deadline);
    struct frame_writer writer;
    bool complete = false;
    seedd_status status = frame_writer_start(&writer, &reply->base, extras);
    if (status == SEEDD_OK)
        status = frame_write(connection->fd, &writer, &complete);
    /* Descriptors cannot be queued, and only a client that has stopped reading would need it. */
    if (status == SEEDD_OK && !complete && (writer.sent || !writer.extras.descriptor_count) &&
        user_charge(connection->caller, RESOURCE_QUEUED_BYTES, writer.head_bytes) == SEEDD_OK) {
        connection->writer = writer;
        uv_poll_start(&connection->watch, UV_WRITABLE, on_ready);
        return;
    }
    frame_writer_reset(&writer);
    /* Job logic is running, so the close is left to the read that finds the end. */
    if (!complete)
        shutdown(connection->fd, SHUT_RDWR);
}

void peer_hang_up(struct peer *peer) {
    shutdown(((struct connection *)peer)->fd, SHUT_RDWR);
}

static void on_deadline(uv_timer_t *timer) {
    requests_on_deadline(timer->data);
}

void peer_set_deadline(struct peer *peer, uint64_t milliseconds) {
    uv_update_time(uv_default_loop());
    uv_timer_start(&((struct connection *)peer)->deadline, on_deadline, milliseconds, 0);
}

/* The connection still reads what was sent, such as a last "leave", and then sees its end. */
static void on_process_exit(struct peer *peer) {
    shutdown(((struct connection *)peer)->fd, SHUT_RDWR);
}

static seedd_status greet(struct connection *connection, const Wire__Request *request) {
    struct frame_extras *extras = &connection->reader.extras;
    if (request->body_case != WIRE__REQUEST__BODY_HELLO)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the first request must be the greeting");
    if (request->hello->version != WIRE__VERSION__VERSION_CURRENT)
        return FAIL(SEEDD_ERROR_PROTOCOL,
                    "the client speaks protocol version %u, but seedd " SEEDD_VERSION
                    " speaks %d: upgrade the older one",
                    request->hello->version, WIRE__VERSION__VERSION_CURRENT);
    if (extras->descriptor_count > 0)
        TRY(process_tie(&connection->tie, extras->descriptors));
    connection->greeted = true;
    peer_succeed(&connection->peer);
    return SEEDD_OK;
}

/* A failure closes the connection, so that requests sent after it cannot reach the wrong user. */
static seedd_status administer(struct connection *connection, const Wire__Request *request) {
    if (!connection->administers)
        return FAIL(SEEDD_ERROR_DENIED, "other users' jobs need the daemon's admin socket");
    return request->body_case == WIRE__REQUEST__BODY_ACT_AS
               ? admin_act_as(&connection->peer, request->act_as)
               : admin_list_users(&connection->peer);
}

static seedd_status route(struct connection *connection, const Wire__Request *request) {
    struct peer *peer = &connection->peer;
    Wire__Request__BodyCase kind = request->body_case;
    if (!connection->greeted)
        return greet(connection, request);
    if (kind == WIRE__REQUEST__BODY_ACT_AS || kind == WIRE__REQUEST__BODY_USERS)
        return administer(connection, request);
    if (kind != WIRE__REQUEST__BODY_RESUME || !keeper_hand_back(peer, request->resume))
        requests_handle(peer, request, &connection->reader.extras);
    keeper_follow(&connection->kept, peer);
    return SEEDD_OK;
}

static seedd_status read_header(struct connection *connection, bool *complete) {
    uid_t uid = connection->caller->uid;
    TRY(descriptors_check_user(uid));
    seedd_status status = frame_read_header(connection->fd, &connection->reader, complete);
    TRY(descriptors_vet(uid, &connection->reader.extras));
    TRY(status);
    if (!*complete)
        return SEEDD_OK;
    loans_collect();
    return admit(connection);
}

static seedd_status serve_frame(struct connection *connection, bool *served) {
    struct frame_reader *reader = &connection->reader;
    if (!connection->admitted)
        TRY(read_header(connection, served));
    if (!connection->admitted)
        return SEEDD_OK;
    TRY(frame_read_body(connection->fd, reader, served));
    if (!*served)
        return SEEDD_OK;

    refund_frame(connection);
    Wire__Request *request =
        wire__request__unpack(nullptr, reader->header.message_bytes, reader->message);
    if (!request)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the request is malformed");
    connection->answering = true;
    seedd_status status = route(connection, request);
    message_free(request);
    frame_reader_reset(reader);
    return status;
}

static void flush(struct connection *connection) {
    bool complete;
    if (frame_write(connection->fd, &connection->writer, &complete) != SEEDD_OK)
        shutdown(connection->fd, SHUT_RDWR);
    else if (!complete)
        return;
    drop_queued_reply(connection);
}

static void on_ready(uv_poll_t *watch, int error, int events) {
    (void)events;
    struct connection *connection = watch->data;
    descriptors_guard_begin();
    bool was_writing = connection->writer.head != nullptr;
    if (was_writing)
        flush(connection);
    /* libuv stops watching after an error, but a client that hung up may have left requests. */
    if (error || was_writing)
        uv_poll_start(watch, connection->writer.head ? UV_WRITABLE : UV_READABLE, on_ready);

    bool served = true;
    for (int frames = 0; served && frames < FRAMES_PER_TURN && !connection->writer.head; frames++) {
        seedd_status status = serve_frame(connection, &served);
        if (status != SEEDD_OK) {
            if (status != SEEDD_ERROR_DAEMON)
                send_last_words(connection->fd, status);
            close_connection(connection, false);
            return;
        }
    }
}

static seedd_status start(int fd, bool administers) {
    struct ucred credentials;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){sizeof credentials}))
        return FAIL(SEEDD_ERROR_SYSTEM, "the daemon cannot tell who is connecting");
    struct user *user;
    TRY(user_find(credentials.uid, &user));
    seedd_status status = user_charge_both(user, RESOURCE_CONNECTIONS, 1, RESOURCE_DESCRIPTORS, 1);
    if (status != SEEDD_OK) {
        user_release(user);
        return status;
    }
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection || uv_poll_init(uv_default_loop(), &connection->watch, fd) != 0) {
        free(connection);
        release_user(user);
        return FAIL(SEEDD_ERROR_SYSTEM, "the daemon cannot watch another connection");
    }
    connection->peer = (struct peer){.user = user, .pid = credentials.pid};
    user->references++;
    connection->caller = user;
    connection->administers = administers;
    connection->tie = (struct process_tie){.peer = &connection->peer, .on_exit = on_process_exit};
    connection->fd = fd;
    uv_timer_init(uv_default_loop(), &connection->deadline);
    connection->watch.data = connection->deadline.data = connection;
    LIST_INSERT_HEAD(&connections, connection, all);
    uv_poll_start(&connection->watch, UV_READABLE, on_ready);
    return SEEDD_OK;
}

void connection_open(int fd, bool administers, void (*on_none)(void)) {
    on_no_connections = on_none;
    descriptors_guard_begin();
    seedd_status status = start(fd, administers);
    if (status == SEEDD_OK)
        return;
    send_last_words(fd, status);
    close(fd);
    if (LIST_EMPTY(&connections))
        on_none();
}

void connections_stop(void) {
    descriptors_guard_begin();
    while (!LIST_EMPTY(&connections))
        close_connection(LIST_FIRST(&connections), true);
}
