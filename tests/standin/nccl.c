#include "tests/standin/nccl.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "client/broadcast/nccl_library.h"
#include "tests/standin/standin.h"

#define RULE(condition) ((condition) ? (void)0 : broken(#condition))

enum {
    SYSTEM_ERROR = 2,
    REMOTE_ERROR = 6,
    WORLDS = 16,
    RANKS = 4,
    MAILBOX_BYTES = 4 << 20,
    POLLS_IN_PROGRESS = 3
};

struct mailbox {
    atomic_bool full;
    bool broadcast;
    size_t message_bytes;
    char bytes[MAILBOX_BYTES];
};

/* All that the ranks of one id share. */
struct world {
    atomic_uint joined; /* a bit for each rank */
    atomic_bool peer_died;
    struct mailbox mailboxes[RANKS][RANKS];
};

struct comm {
    struct world *world;
    int size, rank, gpu;
    int polls_left; /* until "in progress" clears */
    atomic_int error;
    bool error_seen;
    atomic_bool aborted;
    struct message *first, **last; /* posted, and not yet on a stream */
};

struct message {
    struct message *next;
    struct comm *comm;
    void *stream;
    struct mailbox *mailbox;
    bool sending, broadcast;
    char *data;
    size_t size, done;
};

static struct shared {
    struct standin_nccl controls;
    struct world worlds[WORLDS];
} *shared;
struct standin_nccl *standin_nccl;

/* Never reused, so that a use after an abort is caught. */
static struct comm comms[WORLDS][RANKS];
static thread_local bool in_group;
static thread_local struct comm *group_comm;

__attribute__((constructor)) static void map_shared(void) {
    shared = mmap(nullptr, sizeof *shared, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    standin_nccl = &shared->controls;
}

static void broken(const char *rule) {
    fprintf(stderr, "stand-in NCCL: broken rule: %s\n", rule);
    abort();
}

static bool suffers(const struct comm *comm, enum nccl_fault fault) {
    return standin_nccl->fault == fault && standin_nccl->faulty_rank == comm->rank;
}

/* The names and types of NCCL's entry points, from the table that calls them. */
#define DECLARE(name) typeof(*((struct nccl *)0)->name) nccl##name
DECLARE(GetUniqueId);
DECLARE(CommInitRankConfig);
DECLARE(CommAbort);
DECLARE(CommGetAsyncError);
DECLARE(CommCount);
DECLARE(CommUserRank);
DECLARE(CommCuDevice);
DECLARE(GroupStart);
DECLARE(GroupEnd);
DECLARE(Broadcast);
DECLARE(Send);
DECLARE(Recv);
DECLARE(GetErrorString);
DECLARE(GetLastError);

int ncclGetUniqueId(struct nccl_id *id) {
    int number = ++standin_nccl->ids;
    RULE(number <= WORLDS);
    memset(id, number, sizeof *id);
    return NCCL_SUCCESS;
}

int ncclCommInitRankConfig(void **handle, int size, struct nccl_id id, int rank,
                           struct nccl_config *config) {
    int number = id.bytes[sizeof id - 1] - 1;
    RULE(number >= 0 && number < standin_nccl->ids && rank < size && size <= RANKS);
    RULE(config->magic == 0xCAFEBEEF && config->size == sizeof *config && !config->blocking);
    struct world *world = &shared->worlds[number];
    unsigned joined_before = atomic_fetch_or(&world->joined, 1U << rank);
    RULE(!(joined_before >> rank & 1));
    struct comm *comm = *handle = &comms[number][rank];
    *comm = (struct comm){world, size, rank, .polls_left = POLLS_IN_PROGRESS, .last = &comm->first};
    cudaGetDevice(&comm->gpu);
    if (suffers(comm, NCCL_INIT_FAILS))
        comm->error = SYSTEM_ERROR;
    standin_nccl->live_communicators++;
    return NCCL_IN_PROGRESS;
}

int ncclCommAbort(void *handle) {
    struct comm *comm = handle;
    RULE(!comm->aborted && !in_group);
    comm->aborted = true;
    for (struct message *next; comm->first; comm->first = next) {
        next = comm->first->next;
        free(comm->first);
    }
    standin_nccl->live_communicators--;
    return NCCL_SUCCESS;
}

/* True once the message has arrived. A sender too waits for that. */
static bool move_bytes(struct message *message) {
    struct mailbox *mailbox = message->mailbox;
    if (mailbox->full == message->sending)
        return false;
    size_t size = MIN(message->size - message->done, MAILBOX_BYTES);
    if (size == 0)
        return true;
    if (message->sending) {
        mailbox->broadcast = message->broadcast;
        mailbox->message_bytes = message->size;
        memcpy(mailbox->bytes, message->data + message->done, size);
    } else {
        RULE(mailbox->broadcast == message->broadcast && mailbox->message_bytes == message->size);
        memcpy(message->data + message->done, mailbox->bytes, size);
    }
    message->done += size;
    mailbox->full = message->sending;
    return !message->sending && message->done == message->size;
}

static bool run_message(void *argument) {
    struct message *message = argument;
    struct comm *comm = message->comm;
    if (suffers(comm, NCCL_PROCESS_DIES_LOUDLY))
        comm->world->peer_died = true;
    if (suffers(comm, NCCL_PROCESS_DIES_LOUDLY) || suffers(comm, NCCL_PROCESS_DIES))
        raise(SIGKILL);
    if (suffers(comm, NCCL_TRANSFER_FAILS) || comm->world->peer_died)
        comm->error = comm->world->peer_died ? REMOTE_ERROR : SYSTEM_ERROR;
    bool stuck = comm->error || suffers(comm, NCCL_TRANSFER_HANGS);
    if (!comm->aborted && (stuck || !move_bytes(message)))
        return false;
    free(message);
    return true;
}

int ncclCommGetAsyncError(void *handle, int *result) {
    struct comm *comm = handle;
    RULE(!comm->aborted);
    bool built = comm->world->joined == (1U << comm->size) - 1 && !suffers(comm, NCCL_INIT_HANGS);
    if (built && comm->polls_left > 0 && --comm->polls_left == 0) {
        for (struct message *next; comm->first; comm->first = next) {
            next = comm->first->next;
            RULE(standin_enqueue(comm->first->stream, run_message, comm->first) == cudaSuccess);
        }
        comm->last = &comm->first;
    }
    int error = comm->error;
    comm->error_seen = error != 0;
    *result = error ? error : comm->polls_left > 0 ? NCCL_IN_PROGRESS : NCCL_SUCCESS;
    return NCCL_SUCCESS;
}

static struct comm *usable(void *handle) {
    struct comm *comm = handle;
    RULE(!comm->aborted && !comm->error_seen && comm->polls_left == 0);
    return comm;
}

int ncclCommCount(void *comm, int *size) {
    *size = usable(comm)->size;
    return NCCL_SUCCESS;
}

int ncclCommUserRank(void *comm, int *rank) {
    *rank = usable(comm)->rank;
    return NCCL_SUCCESS;
}

int ncclCommCuDevice(void *comm, int *gpu) {
    *gpu = usable(comm)->gpu;
    return NCCL_SUCCESS;
}

int ncclGroupStart(void) {
    RULE(!in_group);
    in_group = true;
    return NCCL_SUCCESS;
}

int ncclGroupEnd(void) {
    RULE(in_group);
    struct comm *comm = group_comm;
    in_group = false;
    group_comm = nullptr;
    if (!comm)
        return NCCL_SUCCESS;
    comm->polls_left = POLLS_IN_PROGRESS;
    return NCCL_IN_PROGRESS;
}

static int post(struct message message, int type, int peer) {
    struct comm *comm = usable(message.comm);
    int gpu = -1;
    cudaGetDevice(&gpu);
    RULE(in_group && gpu == comm->gpu && type == NCCL_UINT8);
    /* NCCL launches from another thread, where this handle names another stream. */
    RULE(message.stream != cudaStreamPerThread);
    RULE(peer != comm->rank && peer < comm->size && message.size > 0);
    if (suffers(comm, NCCL_CALL_FAILS)) {
        comm->error_seen = true;
        return SYSTEM_ERROR;
    }
    message.mailbox = message.sending ? &comm->world->mailboxes[comm->rank][peer]
                                      : &comm->world->mailboxes[peer][comm->rank];
    *comm->last = memcpy(malloc(sizeof message), &message, sizeof message);
    comm->last = &(*comm->last)->next;
    group_comm = comm;
    return NCCL_SUCCESS;
}

int ncclBroadcast(const void *from, void *to, size_t count, int type, int root, void *handle,
                  void *stream) {
    struct comm *comm = handle;
    RULE(from == to);
    struct message message = {.comm = comm,
                              .stream = stream,
                              .sending = comm->rank == root,
                              .broadcast = true,
                              .data = to,
                              .size = count};
    if (!message.sending)
        return post(message, type, root);
    standin_nccl->broadcasts++;
    int result = NCCL_SUCCESS;
    for (int peer = 0; peer < comm->size && result == NCCL_SUCCESS; peer++)
        result = peer == root ? NCCL_SUCCESS : post(message, type, peer);
    return result;
}

int ncclSend(const void *from, size_t count, int type, int peer, void *comm, void *stream) {
    standin_nccl->sends++;
    struct message message = {
        .comm = comm, .stream = stream, .sending = true, .data = (char *)from, .size = count};
    return post(message, type, peer);
}

int ncclRecv(void *to, size_t count, int type, int peer, void *comm, void *stream) {
    return post((struct message){.comm = comm, .stream = stream, .data = to, .size = count}, type,
                peer);
}

const char *ncclGetErrorString(int result) {
    return result == REMOTE_ERROR ? "a peer is gone" : "a staged fault";
}

const char *ncclGetLastError(void *comm) {
    (void)comm;
    return "";
}
