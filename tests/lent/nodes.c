#include "tests/lent/nodes.h"

#include <errno.h>
#include <poll.h>
#include <sanitizer/lsan_interface.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/job/wait.h"

struct test_daemon nodes[NODES];

static int sockets[MOST_RANKS][MOST_RANKS];

void nodes_start(void) {
    for (int node = 0; node < NODES; node++) {
        daemon_start();
        nodes[node] = test_daemon;
        test_daemon = (struct test_daemon){};
    }
}

void nodes_stop(void) {
    for (int node = 0; node < NODES; node++) {
        test_daemon = nodes[node];
        daemon_stop();
    }
}

static seedd_status move(const seedd_collective *collective, int peer, bool sending, void *data,
                         size_t bytes, double deadline) {
    int fd = sockets[collective->ranks[collective->position]][peer];
    for (size_t done = 0; done < bytes;) {
        char *rest = (char *)data + done;
        struct pollfd ready = {fd, sending ? POLLOUT : POLLIN, 0};
        bool in_time = poll(&ready, 1, (int)wait_milliseconds_until(deadline)) > 0;
        ssize_t moved = sending ? send(fd, rest, bytes - done, MSG_DONTWAIT | MSG_NOSIGNAL)
                                : recv(fd, rest, bytes - done, MSG_DONTWAIT);
        if (moved <= 0) {
            snprintf(collective->cause, collective->cause_size, "no word from rank %d", peer);
            return in_time ? SEEDD_ERROR_PEER_LOST : SEEDD_ERROR_TIMEOUT;
        }
        done += moved;
    }
    return SEEDD_OK;
}

/* Each message begins with its size and its group's, which both ends must have been given. */
static seedd_status spread(struct member *member, const seedd_collective *collective,
                           int32_t source, void *data, size_t bytes, double deadline) {
    require(collective->ranks[collective->position] == member->rank && collective->timeout > 0);
    bool sending = collective->position == source;
    member->largest_operation = MAX(member->largest_operation, bytes);
    member->bytes_received += sending ? 0 : bytes;
    seedd_status status = SEEDD_OK;
    for (int32_t at = 0; at < collective->count && status == SEEDD_OK; at++) {
        if (sending == (at == source))
            continue;
        size_t sizes[] = {bytes, collective->count};
        status = move(collective, collective->ranks[at], sending, sizes, sizeof sizes, deadline);
        require(sizes[0] == bytes && sizes[1] == (size_t)collective->count);
        if (status == SEEDD_OK)
            status = move(collective, collective->ranks[at], sending, data, bytes, deadline);
    }
    return status;
}

static seedd_status broadcast(void *context, const seedd_collective *collective, int32_t source,
                              void *data, size_t bytes) {
    struct member *member = context;
    member->operations++;
    if (member->broadcasts_before_failure-- == 0) {
        snprintf(collective->cause, collective->cause_size, "the cable\nis cut");
        return SEEDD_ERROR_SYSTEM;
    }
    return spread(member, collective, source, data, bytes, wait_now() + collective->timeout);
}

static seedd_status all_gather(void *context, const seedd_collective *collective, const void *mine,
                               void *all, size_t bytes) {
    struct member *member = context;
    member->operations++;
    double deadline = wait_now() + collective->timeout;
    memcpy((char *)all + collective->position * bytes, mine, bytes);
    seedd_status status = SEEDD_OK;
    for (int32_t at = 0; at < collective->count && status == SEEDD_OK; at++)
        status = spread(member, collective, at, (char *)all + at * bytes, bytes, deadline);
    return status;
}

struct launch {
    const char *placement;
    void (*body)(struct member *member);
    void *shared;
};

static void run_rank(int rank, void *context) {
    const struct launch *launch = context;
    struct member member = {.rank = rank,
                            .options = rank_options(0, 0),
                            .collectives = {sizeof member.collectives, rank,
                                            (int32_t)strlen(launch->placement), all_gather,
                                            broadcast, &member},
                            .shared = launch->shared,
                            .broadcasts_before_failure = -1};
    member.options.socket = nodes[launch->placement[rank] - '0'].socket;
    member.options.collectives = &member.collectives;
    launch->body(&member);
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
}

void *nodes_run(const char *placement, void (*body)(struct member *member)) {
    int count = (int)strlen(placement);
    for (int a = 0; a < count; a++) {
        for (int b = 0; b < a; b++) {
            int pair[2];
            require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) == 0);
            sockets[a][b] = pair[0];
            sockets[b][a] = pair[1];
        }
    }
    struct launch launch = {placement, body, ranks_share(4096)};
    ranks_run_processes(count, run_rank, &launch);
    for (int at = 0; at < count * count; at++) {
        if (at / count != at % count)
            close(sockets[at / count][at % count]);
    }
    return launch.shared;
}

seedd_job *member_join(struct member *member) {
    seedd_job *job = nullptr;
    require_ok(seedd_job_join(&member->options, &job));
    return job;
}

void member_hang_up(const struct member *member) {
    for (int peer = 0; peer < member->collectives.world_size; peer++) {
        if (peer != member->rank)
            shutdown(sockets[member->rank][peer], SHUT_RDWR);
    }
}
