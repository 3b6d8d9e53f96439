/* What a transport carries. A route is the pieces of one team, end to end as one run of bytes,
 * which its first member sends to the others. Every rank sees every route, in the same order. */
#pragma once

#include "client/broadcast/pieces.h"

enum {
    /* Each piece is padded to a multiple of this, so that no cut falls inside an element. */
    ROUTE_ALIGNMENT = 16,
    /* Smaller pieces come first in a route, so that a transport can send them as one message. */
    ROUTE_SMALL_BYTES = 512 << 10
};

struct route {
    const struct team *team;
    const struct piece *pieces, *end;
    uint64_t bytes; /* with the padding */
};

struct routes {
    const struct route *list, *end;
};

/* Collective, and complete on every rank when it succeeds on one. */
typedef seedd_status transport(struct call *call, struct routes routes);
transport shared_memory_send, lent_send, nccl_send;

struct route_plan {
    struct routes host, gpu;
    uint64_t bytes; /* without the padding */
    struct route *storage;
};

/* Keeps only the pieces that differ, and sorts them into routes. The caller frees `storage`. */
seedd_status route_plan(struct pieces *pieces, struct route_plan *plan);

static inline bool route_starts_here(const struct route *route, const struct call *call) {
    return route->team->members[0] == call->group.position;
}

/* Where a route's next load begins. */
struct route_cursor {
    const struct piece *piece, *end;
    uint64_t offset;
};

static inline struct route_cursor route_start(const struct route *route) {
    return (struct route_cursor){route->pieces, route->end, 0};
}

/* The part of one piece that falls in a load. */
struct segment {
    const struct piece *piece;
    uint64_t offset; /* in the piece */
    size_t size;
    size_t place; /* in the load */
};

/* Steps through the segments of one load of `capacity` bytes, a multiple of the alignment.
 * `segment` starts zeroed. False when the load is full or the route has ended. */
bool route_next(struct route_cursor *cursor, size_t capacity, struct segment *segment);
