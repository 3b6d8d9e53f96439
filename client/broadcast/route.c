#include "client/broadcast/route.h"

#include <stdlib.h>
#include <sys/param.h>

static int compare_routes(const struct piece *a, const struct piece *b) {
    if (entry_on_gpu(a->entry) != entry_on_gpu(b->entry))
        return entry_on_gpu(a->entry) ? 1 : -1;
    return (a->team->number > b->team->number) - (a->team->number < b->team->number);
}

static int compare_pieces(const void *left, const void *right) {
    const struct piece *a = left;
    const struct piece *b = right;
    int order = compare_routes(a, b);
    if (order == 0)
        order = (a->bytes >= ROUTE_SMALL_BYTES) - (b->bytes >= ROUTE_SMALL_BYTES);
    return order ? order : (a->entry > b->entry) - (a->entry < b->entry);
}

seedd_status route_plan(struct pieces *pieces, struct route_plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < pieces->count; i++) {
        if (pieces->list[i].differs)
            pieces->list[count++] = pieces->list[i];
    }
    pieces->count = count;
    *plan = (struct route_plan){};
    if (count == 0)
        return SEEDD_OK;
    qsort(pieces->list, count, sizeof *pieces->list, compare_pieces);
    struct route *end = plan->storage = calloc(2 * pieces->team_count, sizeof *end);
    if (!end)
        return OUT_OF_MEMORY();
    plan->host = (struct routes){end, end};
    for (const struct piece *piece = pieces->list; piece < pieces->list + count; piece++) {
        if (piece == pieces->list || compare_routes(piece - 1, piece) != 0)
            *end++ = (struct route){.team = piece->team, .pieces = piece};
        end[-1].end = piece + 1;
        end[-1].bytes += roundup(piece->bytes, ROUTE_ALIGNMENT);
        plan->bytes += piece->bytes;
        if (!entry_on_gpu(piece->entry))
            plan->host.end = end;
    }
    plan->gpu = (struct routes){plan->host.end, end};
    return SEEDD_OK;
}

bool route_next(struct route_cursor *cursor, size_t capacity, struct segment *segment) {
    size_t place = roundup(segment->place + segment->size, ROUTE_ALIGNMENT);
    if (cursor->piece == cursor->end || place == capacity)
        return false;
    size_t size = MIN(capacity - place, cursor->piece->bytes - cursor->offset);
    *segment = (struct segment){cursor->piece, cursor->offset, size, place};
    cursor->offset += size;
    if (cursor->offset == cursor->piece->bytes)
        *cursor = (struct route_cursor){cursor->piece + 1, cursor->end, 0};
    return true;
}
