#include "client/job/lent.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "client/job/wait.h"
#include "client/options.h"
#include "proto/error.h"
#include "proto/text.h"

#define SHORTEST_TIMEOUT_SECONDS 0.001

struct breakage {
    struct breakage *next;
    uint64_t party;
    seedd_status status;
    struct text message;
};

struct lent {
    seedd_collectives collectives;
    struct breakage *breakages;
    struct breakage *spare; /* made beforehand, so that no failure goes unrecorded */
};

static seedd_status check_collectives(const seedd_collectives *collectives) {
    if (!collectives->all_gather || !collectives->broadcast)
        return FAIL(SEEDD_ERROR_ARGUMENT, "lent collectives need both all_gather and broadcast");
    if (collectives->world_size > LIMIT_WORLD_SIZE)
        return FAIL(SEEDD_ERROR_LIMIT, "the lent collectives have %d ranks, above the limit of %d",
                    collectives->world_size, LIMIT_WORLD_SIZE);
    if (collectives->rank < 0 || collectives->rank >= collectives->world_size)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the lent collectives say that this is rank %d of %d",
                    collectives->rank, collectives->world_size);
    return SEEDD_OK;
}

seedd_status lent_create(const seedd_collectives *given, struct lent **lent) {
    seedd_collectives collectives;
    TRY(options_read(given, &collectives, sizeof collectives));
    TRY(check_collectives(&collectives));
    if (!(*lent = malloc(sizeof **lent)))
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for the lent collectives");
    **lent = (struct lent){.collectives = collectives};
    return SEEDD_OK;
}

void lent_destroy(struct lent *lent) {
    if (!lent)
        return;
    for (struct breakage *breakage = lent->breakages, *next; breakage; breakage = next) {
        next = breakage->next;
        free(breakage);
    }
    free(lent->spare);
    free(lent);
}

const seedd_collectives *lent_collectives(const struct lent *lent) {
    return &lent->collectives;
}

static uint64_t party_hash(struct lent_party party) {
    return XXH3_64bits(party.ranks, party.size * sizeof *party.ranks);
}

struct operation {
    seedd_collective collective;
    char cause[LIMIT_NAME_BYTES];
};

static seedd_status begin(struct lent *lent, struct lent_party party, double deadline,
                          struct operation *operation) {
    for (const struct breakage *known = lent->breakages; known; known = known->next) {
        if (known->party == party_hash(party))
            return FAIL(known->status, "this group must join again, since earlier %s",
                        known->message.bytes);
    }
    if (!lent->spare && !(lent->spare = calloc(1, sizeof *lent->spare)))
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to call the lent collectives");
    *operation =
        (struct operation){.collective = {party.ranks, party.size, party.position,
                                          fmax(deadline - wait_now(), SHORTEST_TIMEOUT_SECONDS),
                                          operation->cause, sizeof operation->cause - 1}};
    return SEEDD_OK;
}

static seedd_status end(struct lent *lent, struct lent_party party, const char *callback,
                        const char *purpose, const char *cause, seedd_status status) {
    if (status == SEEDD_OK)
        return SEEDD_OK;
    /* The number travels in one byte, and bindings look it up. */
    if ((unsigned)status > SEEDD_ERROR_INTERRUPTED)
        status = SEEDD_ERROR_SYSTEM;
    struct breakage *breakage = lent->spare;
    *breakage = (struct breakage){lent->breakages, party_hash(party), status, {0}};
    lent->breakages = breakage;
    lent->spare = nullptr;
    text_append(&breakage->message, "the lent %s of ", callback);
    text_append_ranks(&breakage->message, party.ranks, party.size);
    text_append(&breakage->message, " failed on rank %d during %s: ", lent->collectives.rank,
                purpose);
    text_append_escaped(&breakage->message, *cause ? cause : seedd_status_text(status));
    return FAIL(status, "%s", breakage->message.bytes);
}

seedd_status lent_all_gather(struct lent *lent, struct lent_party party, const char *purpose,
                             const void *mine, void *all, size_t bytes, double deadline) {
    struct operation operation;
    TRY(begin(lent, party, deadline, &operation));
    return end(lent, party, "all-gather", purpose, operation.cause,
               lent->collectives.all_gather(lent->collectives.context, &operation.collective, mine,
                                            all, bytes));
}

seedd_status lent_broadcast(struct lent *lent, struct lent_party party, const char *purpose,
                            int32_t source, void *data, size_t bytes, double deadline) {
    struct operation operation;
    TRY(begin(lent, party, deadline, &operation));
    return end(lent, party, "broadcast", purpose, operation.cause,
               lent->collectives.broadcast(lent->collectives.context, &operation.collective, source,
                                           data, bytes));
}
