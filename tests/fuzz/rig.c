#include "tests/fuzz/rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/jobs/user.h"
#include "daemon/server/connection.h"
#include "daemon/server/descriptors.h"
#include "daemon/store/database.h"
#include "proto/message.h"
#include "proto/page.h"
#include "tests/fuzz/messages.h"

enum {
    TURNS = 3
};

static struct client {
    int fd; /* 0 while it is not connected */
    struct frame_reader reader;
} clients[RIG_CLIENTS];
static int descriptors_at_rest;

static void disconnect(struct client *client) {
    if (client->fd)
        close(client->fd);
    frame_reader_reset(&client->reader);
    client->fd = 0;
}

static void read_replies(struct client *client) {
    struct frame_reader *reader = &client->reader;
    for (bool complete = true; client->fd && complete;) {
        seedd_status status = frame_read_header(client->fd, reader, &complete);
        if (status == SEEDD_OK && complete)
            status = frame_read_body(client->fd, reader, &complete);
        if (status != SEEDD_OK) {
            require(status == SEEDD_ERROR_DAEMON);
            disconnect(client);
        } else if (complete) {
            Wire__Reply *reply =
                wire__reply__unpack(nullptr, reader->header.message_bytes, reader->message);
            require(reply && (reply->code == SEEDD_OK || *reply->message));
            if (reply->body_case == WIRE__REPLY__BODY_JOINED)
                messages_run_key = reply->joined->run_key;
            message_free(reply);
            frame_reader_reset(reader);
        }
    }
}

static void run_daemon(void) {
    for (int turn = 0; turn < TURNS; turn++)
        uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    for (int at = 0; at < RIG_CLIENTS; at++)
        read_replies(&clients[at]);
}

static void do_nothing(void) {}

static void write_frame(int fd, const void *message, size_t bytes,
                        const struct frame_extras *extras) {
    struct frame_header header = {FRAME_MAGIC, extras->descriptor_count, bytes, extras->blob_bytes};
    struct frame_writer writer = {malloc(sizeof header + bytes), sizeof header + bytes, 0, *extras};
    memcpy(writer.head, &header, sizeof header);
    memcpy(writer.head + sizeof header, message, bytes);
    bool complete;
    require(frame_write(fd, &writer, &complete) != SEEDD_OK || complete);
    frame_writer_reset(&writer);
}

void rig_send(int client, const void *message, size_t bytes, const struct frame_extras *extras) {
    static const uint8_t greeting[] = {WIRE__REQUEST__BODY_HELLO << 3 | 2, 2, 1 << 3,
                                       WIRE__VERSION__VERSION_CURRENT};
    if (!clients[client].fd) {
        int pair[2];
        require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) == 0);
        connection_open(pair[0], client == RIG_CLIENTS - 1, do_nothing);
        clients[client].fd = pair[1];
        write_frame(pair[1], greeting, sizeof greeting, &(struct frame_extras){});
    }
    write_frame(clients[client].fd, message, bytes, extras);
    run_daemon();
}

void rig_ask(int client, Wire__Request__BodyCase kind, void *body, int descriptor) {
    Wire__Request request = WIRE__REQUEST__INIT;
    request.body_case = kind;
    request.hello = body; /* the union's members are all pointers */
    size_t bytes;
    uint8_t *packed = message_pack(&request.base, &bytes);
    rig_send(
        client, packed, bytes,
        &(struct frame_extras){.descriptors = {descriptor}, .descriptor_count = descriptor >= 0});
    free(packed);
}

void rig_join(int client, int32_t rank, int32_t world_size, bool replace) {
    Wire__Axis axis = WIRE__AXIS__INIT;
    axis.name = "dp";
    Wire__Plan plan = WIRE__PLAN__INIT;
    plan.name = "test";
    plan.world_size = plan.local_size = axis.size = world_size;
    plan.mesh = (Wire__Axis *[]){&axis};
    plan.n_mesh = 1;
    Wire__Join join = WIRE__JOIN__INIT;
    join.plan = &plan;
    join.rank = rank;
    join.replace = replace;
    join.timeout_ms = 60000;
    rig_ask(client, WIRE__REQUEST__BODY_JOIN, &join, -1);
}

void rig_hang_up(int client) {
    disconnect(&clients[client]);
    run_daemon();
}

void rig_restart(void) {
    connections_stop();
    run_daemon();
}

int rig_make_page(void) {
    int fd = memfd_create("page", MFD_ALLOW_SEALING);
    require(ftruncate(fd, sizeof(struct page)) == 0 &&
            fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) == 0);
    struct page *page = mmap(nullptr, sizeof *page, PROT_WRITE, MAP_SHARED, fd, 0);
    require(page != MAP_FAILED);
    page->header = (struct page_header){.magic = PAGE_MAGIC,
                                        .version = PAGE_VERSION,
                                        .draws = 2,
                                        .stream_count = 2,
                                        .mark_count = 2};
    for (uint32_t at = 0; at < 2; at++) {
        struct page_draw draw = {
            .point = {.offset = 1 << PAGE_STEP_SHIFT, .stream = at, .count = 1},
            .serial = at + 1,
            .is_new = 1};
        draw.check = page_draw_check(&draw);
        page->recent[draw.serial] = draw;
        page->names[at] = (char)('a' + at);
        page->streams[at] = (struct page_stream){
            .name_at = at, .name_bytes = 1, .varies = at, .offset = 1, .reach = 1, .last = draw};
        page->marks[at] = (struct page_mark){{.stream = at, .count = 1}, .steps = 1};
    }
    munmap(page, sizeof *page);
    return fd;
}

static int count_descriptors(void) {
    int count = 0;
    DIR *folder = opendir("/proc/self/fd");
    require(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* The database is in the working folder. */
static void start_daemon(void) {
    config.node = "fuzz";
    config.open_files = 1024;
    config.history_runs = 3;
    config.user_limits[RESOURCE_JOBS] = 3;
    require_ok(descriptors_guard_create());
    require_ok(database_open("."));
    /* libuv opens its spare descriptor and its pipes on first use. */
    rig_join(0, 0, 1, false);
    rig_hang_up(0);
}

void rig_begin(void) {
    if (!descriptors_at_rest)
        start_daemon();
    descriptors_at_rest = count_descriptors();
}

void rig_end(void) {
    struct user *user;
    require_ok(user_find(geteuid(), &user));
    for (int at = 0; at < RIG_CLIENTS; at++)
        disconnect(&clients[at]);
    uv_run(uv_default_loop(), UV_RUN_DEFAULT);
    descriptors_guard_end();
    for (int resource = 0; resource < RESOURCE_COUNT; resource++)
        require(user->held[resource] == 0);
    user_release(user);
    require(user_next(0) < 0);
    require(count_descriptors() == descriptors_at_rest);
}
