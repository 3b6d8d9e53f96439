/* The collectives that the caller lent to a job. */
#pragma once

#include <seedd/collectives.h>

#include "client/job/exchange.h"

/* The most that one operation moves, and so the most that a lender has to buffer. */
#define LENT_LOAD_BYTES ((size_t)4 << 20)

struct lent;

/* Ascending ranks, among them the caller. */
struct lent_party {
    const int32_t *ranks;
    int32_t size;
    int32_t position;
};

seedd_status lent_create(const seedd_collectives *given, struct lent **lent);
void lent_destroy(struct lent *lent);
const seedd_collectives *lent_collectives(const struct lent *lent);

/* After a failure nobody knows which operation the party's other ranks are in, so its later ones
 * fail at once, with the same cause. `purpose` is for messages. */
seedd_status lent_all_gather(struct lent *lent, struct lent_party party, const char *purpose,
                             const void *mine, void *all, size_t bytes, double deadline);
seedd_status lent_broadcast(struct lent *lent, struct lent_party party, const char *purpose,
                            int32_t source, void *data, size_t bytes, double deadline);

/* exchange_gather for a group that spans nodes. `parts` point into `*block`, which the caller frees
 * even after a failure. */
seedd_status lent_gather(struct lent *lent, const struct group *group, const char *purpose,
                         struct exchange_part mine, double deadline, struct exchange_part *parts,
                         void **block);
