/* The bytes of a gather across nodes. They are stored by their hash, in chunks that fit a request,
 * so equal parts are stored once, and a node fetches nothing if it has them all. */
#pragma once

#include "daemon/cluster/kv.h"
#include "daemon/jobs/block.h"
#include "proto/cluster.pb-c.h"

struct held_piece {
    Cluster__Piece piece;
    const uint8_t *bytes; /* of this node's parts only */
};

/* Starts zeroed. Its owner frees `list`. */
struct pieces {
    struct held_piece *list;
    size_t count, capacity;
};

/* How far pieces_next_batch has come. Starts zeroed. */
struct upload {
    size_t piece;
    uint64_t byte;
};

struct batch {
    char keys[KV_MOST_CHANGES - 1][160];
    Cluster__Chunk chunks[KV_MOST_CHANGES - 1];
    size_t count;
};

struct assembly {
    struct part *parts;
    uint8_t *bytes;
};

seedd_status pieces_add_part(struct pieces *pieces, int32_t position, const struct part *part);
seedd_status pieces_add_arrivals(struct pieces *pieces, const struct snapshot *arrivals);

/* Refuses what etcd should not carry. Leaves equal pieces side by side, for pieces_next_batch. */
seedd_status pieces_check_size(struct pieces *pieces, const char *purpose);

/* Fills an empty batch with chunks for `folder`. Returns true if they are the last. */
bool pieces_next_batch(const struct pieces *pieces, struct upload *upload, const char *folder,
                       struct batch *batch);

/* Lists them by position, with equal neighbours as one. The caller frees `*merged`. */
seedd_status pieces_merge(const struct pieces *pieces, Cluster__Piece ***merged, size_t *count);

bool pieces_cover(const struct pieces *own, const Cluster__Outcome *outcome);

/* Gives the parts of `size` positions; `chunks` may be NULL if `own` covers the outcome. They
 * borrow from `own`'s bytes. Release the assembly also after a failure. */
seedd_status pieces_assemble(const Cluster__Outcome *outcome, int32_t size,
                             const struct pieces *own, const struct snapshot *chunks,
                             struct assembly *assembly);
void assembly_release(struct assembly *assembly);
