/* Carries host tensors across nodes with the caller's broadcast, a load at a time. Only a route's
 * team takes part in it, and all ranks take the routes in one order, so none waits in a circle. */
#include <stdlib.h>
#include <sys/param.h>

#include "client/broadcast/route.h"
#include "client/job/lent.h"

struct carrier {
    struct call *call;
    int32_t *ranks; /* room for any team's */
    char *load;     /* room for any load of this rank's routes */
};

static struct lent_party party_of(const struct carrier *carrier, const struct team *team) {
    struct lent_party party = {carrier->ranks, team->size, 0};
    for (int32_t at = 0; at < team->size; at++) {
        carrier->ranks[at] = call_rank(carrier->call, team->members[at]);
        if (team->members[at] == carrier->call->group.position)
            party.position = at;
    }
    return party;
}

static void copy_load(char *load, struct route_cursor cursor, bool into_load) {
    for (struct segment part = {}; route_next(&cursor, LENT_LOAD_BYTES, &part);) {
        if (into_load)
            byte_view_read(&part.piece->entry->view, part.offset, part.size, load + part.place);
        else
            byte_view_write(&part.piece->entry->view, part.offset, part.size, load + part.place);
    }
}

static seedd_status carry_load(const struct carrier *carrier, struct lent_party party,
                               struct route_cursor *cursor) {
    const struct call *call = carrier->call;
    struct route_cursor start = *cursor;
    struct segment last = {};
    while (route_next(cursor, LENT_LOAD_BYTES, &last)) {
    }
    /* A load that is one stretch of this rank's memory needs no copy. */
    const struct byte_view *view = &start.piece->entry->view;
    bool in_place = last.place == 0 && view->ndim == 0;
    bool source = party.position == 0;
    if (source && !in_place)
        copy_load(carrier->load, start, true);
    TRY(lent_broadcast(job_lent(call->job), party, call->purpose, 0,
                       in_place ? view->data + start.offset : carrier->load, last.place + last.size,
                       call->deadline));
    if (!source && !in_place)
        copy_load(carrier->load, start, false);
    return SEEDD_OK;
}

static seedd_status carry_all(const struct carrier *carrier, struct routes routes) {
    /* From here on only the lender can fail, so no rank leaves its team waiting. */
    TRY(call_wait_together(carrier->call, "preparing the transfer", nullptr, nullptr));
    carrier->call->writing = true;
    for (const struct route *route = routes.list; route < routes.end; route++) {
        if (!route->team->mine)
            continue;
        struct lent_party party = party_of(carrier, route->team);
        for (struct route_cursor cursor = route_start(route); cursor.piece < cursor.end;) {
            seedd_status status = carry_load(carrier, party, &cursor);
            /* The group cannot be told over the very collectives that have failed. */
            carrier->call->ended = status != SEEDD_OK && party.size == carrier->call->group.size;
            TRY(status);
        }
    }
    return SEEDD_OK;
}

seedd_status lent_send(struct call *call, struct routes routes) {
    size_t room = 1;
    for (const struct route *route = routes.list; route < routes.end; route++) {
        if (route->team->mine)
            room = MAX(room, MIN(route->bytes, LENT_LOAD_BYTES));
    }
    struct carrier carrier = {call, calloc(call->group.size, sizeof(int32_t)), calloc(room, 1)};
    seedd_status status =
        carrier.ranks && carrier.load ? carry_all(&carrier, routes) : OUT_OF_MEMORY();
    free(carrier.load);
    free(carrier.ranks);
    return status;
}
