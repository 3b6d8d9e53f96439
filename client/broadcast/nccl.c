/* Carries device tensors over NCCL, one load of a route to each group of NCCL calls.
 *
 * Large row-major pieces go in place. Small and strided ones pass through a staging buffer, where
 * the small ones form one message. Messages depend on sizes alone, so ranks may differ in strides.
 * All of it is ordered by the caller's stream. */
#include <sys/param.h>

#include "client/broadcast/communicator.h"
#include "client/broadcast/route.h"
#include "client/broadcast/staging.h"
#include "client/device/device.h"

enum {
    LOAD_BYTES = 64 << 20
};

struct carrier {
    struct call *call;
    struct communicator communicator;
    void *stream;
    void *staging;
};

static bool is_small(const struct piece *piece) {
    return piece->bytes < ROUTE_SMALL_BYTES;
}

static bool is_staged(const struct piece *piece) {
    return is_small(piece) || piece->entry->view.ndim > 0;
}

static size_t staging_bytes(struct routes routes) {
    uint64_t most = 0;
    for (const struct route *route = routes.list; route < routes.end; route++) {
        uint64_t end = 0;
        for (const struct piece *piece = route->pieces; route->team->mine && piece < route->end;
             piece++) {
            end += roundup(piece->bytes, ROUTE_ALIGNMENT);
            if (is_staged(piece))
                most = MAX(most, end);
        }
    }
    return MIN(most, LOAD_BYTES);
}

/* The stream comes first: NCCL's kernels also end when they fail. */
static seedd_status has_finished(void *context, bool *finished) {
    struct carrier *carrier = context;
    bool ready = false;
    TRY(device_stream_done(carrier->stream, finished));
    return communicator_ready(&carrier->communicator, &ready);
}

/* The caller's communicator may be a blocking one. A rank inside it answers no report of a stall,
 * so none may be made. Instead, the whole group waits together for the end of each load. */
static bool in_lockstep(const struct carrier *carrier) {
    return !carrier->communicator.kept;
}

/* Copies wait on the host for the transfers before them. CUDA blocks the caller when a stream's
 * queue is full or a kernel has to be loaded, and behind a transfer that hangs that never ends. */
static seedd_status stage(struct carrier *carrier, struct route_cursor cursor, bool unpack) {
    bool wait = !in_lockstep(carrier);
    for (struct segment part = {}; route_next(&cursor, LOAD_BYTES, &part);) {
        if (!is_staged(part.piece))
            continue;
        if (wait)
            TRY(call_wait_reporting(carrier->call, "the NCCL transfer", has_finished, carrier));
        wait = false;
        TRY(staging_copy(&part, (char *)carrier->staging + part.place, unpack, carrier->stream));
    }
    return SEEDD_OK;
}

/* ncclBroadcast would write to ranks outside the team, so a smaller team gets single sends. */
static seedd_status post(const struct carrier *carrier, const struct route *route, void *data,
                         size_t size) {
    const struct nccl *nccl = &carrier->communicator.nccl;
    void *comm = carrier->communicator.comm;
    const struct team *team = route->team;
    if (team->size == carrier->call->group.size)
        return nccl_check(nccl,
                          nccl->Broadcast(data, data, size, NCCL_UINT8, 0, comm, carrier->stream),
                          "to broadcast");
    if (!route_starts_here(route, carrier->call))
        return nccl_check(
            nccl, nccl->Recv(data, size, NCCL_UINT8, team->members[0], comm, carrier->stream),
            "to receive");
    for (int32_t i = 1; i < team->size; i++)
        TRY(nccl_check(nccl,
                       nccl->Send(data, size, NCCL_UINT8, team->members[i], comm, carrier->stream),
                       "to send"));
    return SEEDD_OK;
}

static seedd_status post_load(const struct carrier *carrier, const struct route *route,
                              struct route_cursor cursor) {
    size_t small_bytes = 0;
    for (struct segment part = {}; route_next(&cursor, LOAD_BYTES, &part);) {
        if (is_small(part.piece))
            small_bytes = part.place + part.size;
        else if (is_staged(part.piece))
            TRY(post(carrier, route, (char *)carrier->staging + part.place, part.size));
        else
            TRY(post(carrier, route, part.piece->entry->view.data + part.offset, part.size));
    }
    return small_bytes > 0 ? post(carrier, route, carrier->staging, small_bytes) : SEEDD_OK;
}

static seedd_status start_load(struct carrier *carrier, const struct route *route,
                               struct route_cursor load) {
    const struct nccl *nccl = &carrier->communicator.nccl;
    TRY(nccl_check(nccl, nccl->GroupStart(), "to start a group"));
    seedd_status posted = post_load(carrier, route, load);
    /* A group left open would swallow this thread's later NCCL calls. */
    int ended = nccl->GroupEnd();
    TRY(posted);
    TRY(nccl_check(nccl, ended, "to end a group"));
    /* Until then the transfer is not on the stream, and what follows would overtake it. */
    return (in_lockstep(carrier) ? call_wait_alone : call_wait_reporting)(
        carrier->call, "starting an NCCL transfer", communicator_ready, &carrier->communicator);
}

static struct route_cursor after_load(struct route_cursor cursor) {
    for (struct segment part = {}; route_next(&cursor, LOAD_BYTES, &part);)
        continue;
    return cursor;
}

static seedd_status carry(struct carrier *carrier, const struct route *route) {
    bool member = route->team->mine;
    bool source = route_starts_here(route, carrier->call);
    for (struct route_cursor load = route_start(route); load.piece < load.end;
         load = after_load(load)) {
        if (source)
            TRY(stage(carrier, load, false));
        if (member)
            TRY(start_load(carrier, route, load));
        if (in_lockstep(carrier))
            TRY(call_wait_together(carrier->call, "the NCCL transfer", has_finished, carrier));
        if (member && !source)
            TRY(stage(carrier, load, true));
    }
    return SEEDD_OK;
}

static seedd_status carry_all(struct carrier *carrier, int32_t gpu, struct routes routes) {
    /* Afterwards, a rank whose stream is stuck could not be told from those that wait for it. */
    TRY(call_wait_together(carrier->call, "earlier work on the CUDA stream", device_stream_done,
                           carrier->call->options.cuda_stream));
    size_t bytes = staging_bytes(routes);
    /* Not from the stream's pool: NCCL may let another GPU of this process reach into it. */
    if (bytes > 0)
        TRY(device_allocate(bytes, &carrier->staging));
    TRY(communicator_open(carrier->call, gpu, &carrier->communicator));
    carrier->call->writing = true;
    for (const struct route *route = routes.list; route < routes.end; route++)
        TRY(carry(carrier, route));
    return call_wait_together(carrier->call, "the NCCL transfer", has_finished, carrier);
}

seedd_status nccl_send(struct call *call, struct routes routes) {
    int32_t gpu = routes.list->pieces->entry->given->tensor.device.index;
    void *previous = nullptr;
    TRY(device_enter(gpu, &previous));
    /* A non-blocking communicator launches from a thread of its own. */
    struct carrier carrier = {call,
                              .stream = device_stream_for_any_thread(call->options.cuda_stream)};
    seedd_status status = carry_all(&carrier, gpu, routes);
    if (status != SEEDD_OK)
        communicator_abandon(&carrier.communicator);
    /* device_free would wait, with no deadline, for whatever is stuck on the GPU. */
    if (carrier.staging)
        device_free_on_stream(carrier.staging, carrier.stream);
    device_leave(previous);
    return status;
}
