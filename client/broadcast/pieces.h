/* Finds which ranks hold the same piece of each tensor. Every rank gets the same list. */
#pragma once

#include "client/broadcast/call.h"
#include "client/broadcast/manifest.h"

/* Two or more ranks that hold the same piece. Pieces with the same holders share one team. */
struct team {
    size_t number; /* the same on every rank */
    bool mine;     /* this rank is a member */
    int32_t size;
    int32_t *members; /* positions in the group, ascending: the first is the source */
    int32_t layout_count;
    int32_t layouts[]; /* the members' layouts, which identify the team more briefly */
};

struct piece {
    /* This rank's, so its view is the piece only if team->mine. */
    const struct tensor_entry *entry;
    const struct team *team;
    uint64_t bytes; /* never 0 */
    bool differs;
    int32_t odd, usual; /* if it differs: a position outside the majority, and one inside */
};

/* In the order of the manifest. A tied tensor is listed under its first name only. */
struct pieces {
    struct piece *list;
    size_t count, capacity;
    void *teams; /* a tsearch tree */
    size_t team_count;
};

/* Collective, after agreement_check. Fails if ties differ, or if pieces overlap but are not the
 * same. `pieces` starts zeroed, and needs releasing even after a failure. */
seedd_status pieces_find(struct call *call, const struct manifest *manifest, struct pieces *pieces);
void pieces_release(struct pieces *pieces);
