/* Gathers parts of any sizes with a lent all-gather, which moves equal sizes.
 *
 * First go the headers, which hold short parts whole; most gathers end there. Of a run of equal
 * long parts only the first travels. Those go in one more all-gather if padding them to one size
 * wastes little, and else in a broadcast each. Every rank judges from the same headers, so all
 * take the same steps or fail at the same one. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "client/job/lent.h"
#include "client/job/wait.h"
#include "proto/error.h"
#include "proto/gathered.h"
#include "proto/limits.h"

/* Once the headers are in, every rank is here: the rest is not failed for a late start. */
#define REST_SECONDS 1.0

enum {
    FORMAT = 0x5EEDD001,
    SHORT_BYTES = 32,
    MOST_PADDING_FACTOR = 4
};

struct header {
    uint8_t bytes[SHORT_BYTES]; /* a short part, or a long one's digest */
    uint32_t format;
    uint32_t size;
    char purpose[24];
};
static_assert(sizeof(struct header) % GATHERED_ALIGNMENT == 0, "parts are aligned");

struct gather {
    struct lent *lent;
    struct lent_party party;
    const char *purpose;
    double deadline;
    struct header *headers; /* the block, which goes on with the long parts */
    size_t total, longest;  /* of the long parts that travel, each padded to the alignment */
};

static struct header header_of(const char *purpose, struct exchange_part part) {
    struct header header = {.format = FORMAT, .size = MIN(part.size, UINT32_MAX)};
    snprintf(header.purpose, sizeof header.purpose, "%s", purpose);
    if (part.size > SHORT_BYTES) {
        XXH128_hash_t digest = XXH3_128bits(part.data, part.size);
        memcpy(header.bytes, &digest, sizeof digest);
    } else if (part.size > 0) {
        memcpy(header.bytes, part.data, part.size);
    }
    return header;
}

static size_t padded_size(const struct header *header) {
    return roundup((size_t)header->size, GATHERED_ALIGNMENT);
}

static bool travels(const struct gather *gather, int32_t at) {
    const struct header *header = &gather->headers[at];
    return header->size > SHORT_BYTES &&
           (at == 0 || memcmp(header, header - 1, sizeof *header) != 0);
}

static seedd_status read_headers(struct gather *gather) {
    const struct header *first = gather->headers;
    const int32_t *ranks = gather->party.ranks;
    for (int32_t at = 0; at < gather->party.size; at++) {
        const struct header *header = &gather->headers[at];
        if (header->format != FORMAT)
            return FAIL(SEEDD_ERROR_PROTOCOL,
                        "the lent all-gather brought something else from rank %d: it is in another "
                        "collective, or runs another version of libseedd",
                        ranks[at]);
        if (memcmp(header->purpose, first->purpose, sizeof first->purpose) != 0)
            return FAIL(SEEDD_ERROR_MISMATCH, "rank %d is in %.*s, but rank %d is in %.*s",
                        ranks[at], (int)sizeof first->purpose, header->purpose, ranks[0],
                        (int)sizeof first->purpose, first->purpose);
        if (header->size > LIMIT_PART_BYTES)
            return FAIL(SEEDD_ERROR_LIMIT, "in %s, rank %d would exchange more than %d bytes",
                        gather->purpose, ranks[at], LIMIT_PART_BYTES);
        if (travels(gather, at)) {
            gather->total += padded_size(header);
            gather->longest = MAX(gather->longest, padded_size(header));
        }
    }
    return SEEDD_OK;
}

static bool goes_padded(const struct gather *gather) {
    size_t padded = gather->longest * gather->party.size;
    return padded <= MAX(MOST_PADDING_FACTOR * gather->total, LENT_LOAD_BYTES / 4) &&
           gather->longest <= LENT_LOAD_BYTES;
}

/* A rank that had no memory for the parts must not leave the others waiting for its own. */
static seedd_status make_room(struct gather *gather, size_t bytes, char *ready) {
    void *grown = realloc(gather->headers, gather->party.size * sizeof *gather->headers + bytes);
    if (grown)
        gather->headers = grown;
    TRY(lent_all_gather(gather->lent, gather->party, gather->purpose, &(char){grown != nullptr},
                        ready, 1, gather->deadline));
    const char *lacking = memchr(ready, 0, gather->party.size);
    if (lacking)
        return FAIL(SEEDD_ERROR_MEMORY, "rank %d has no memory for the %zu bytes of %s",
                    gather->party.ranks[lacking - ready], bytes, gather->purpose);
    return SEEDD_OK;
}

static seedd_status fetch_padded(const struct gather *gather, struct exchange_part mine,
                                 char *place) {
    char *padded = place + gather->longest * gather->party.size;
    memset(padded, 0, gather->longest);
    if (travels(gather, gather->party.position))
        memcpy(padded, mine.data, mine.size);
    return lent_all_gather(gather->lent, gather->party, gather->purpose, padded, place,
                           gather->longest, gather->deadline);
}

static seedd_status fetch_each(const struct gather *gather, struct exchange_part mine,
                               char *place) {
    for (int32_t at = 0; at < gather->party.size; at++) {
        if (!travels(gather, at))
            continue;
        size_t size = gather->headers[at].size;
        if (at == gather->party.position)
            memcpy(place, mine.data, mine.size);
        for (size_t done = 0; done < size; done += LENT_LOAD_BYTES)
            TRY(lent_broadcast(gather->lent, gather->party, gather->purpose, at, place + done,
                               MIN(size - done, LENT_LOAD_BYTES), gather->deadline));
        place += padded_size(&gather->headers[at]);
    }
    return SEEDD_OK;
}

static void locate_parts(const struct gather *gather, struct exchange_part *parts) {
    const char *long_parts = (const char *)(gather->headers + gather->party.size);
    size_t next = 0;
    for (int32_t at = 0; at < gather->party.size; at++) {
        const struct header *header = &gather->headers[at];
        if (header->size <= SHORT_BYTES)
            parts[at] = (struct exchange_part){header->bytes, header->size};
        else if (travels(gather, at))
            parts[at] = (struct exchange_part){long_parts + next, header->size};
        else
            parts[at] = parts[at - 1];
        if (goes_padded(gather))
            next += gather->longest;
        else if (travels(gather, at))
            next += padded_size(header);
    }
}

static seedd_status run(struct gather *gather, struct exchange_part mine,
                        struct exchange_part *parts) {
    struct header header = header_of(gather->purpose, mine);
    TRY(lent_all_gather(gather->lent, gather->party, gather->purpose, &header, gather->headers,
                        sizeof header, gather->deadline));
    TRY(read_headers(gather));
    if (gather->total > 0) {
        gather->deadline = fmax(gather->deadline, wait_now() + REST_SECONDS);
        bool padded = goes_padded(gather);
        size_t bytes = padded ? gather->longest * (gather->party.size + 1) : gather->total;
        /* `parts` is not filled yet, and serves as a byte for each rank. */
        TRY(make_room(gather, bytes, (char *)parts));
        char *place = (char *)(gather->headers + gather->party.size);
        TRY(padded ? fetch_padded(gather, mine, place) : fetch_each(gather, mine, place));
    }
    locate_parts(gather, parts);
    return SEEDD_OK;
}

seedd_status lent_gather(struct lent *lent, const struct group *group, const char *purpose,
                         struct exchange_part mine, double deadline, struct exchange_part *parts,
                         void **block) {
    struct gather gather = {.lent = lent,
                            .party = {group->ranks, group->size, group->position},
                            .purpose = purpose,
                            .deadline = deadline,
                            .headers = calloc(group->size, sizeof(struct header))};
    if (!gather.headers)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a group of %d ranks", group->size);
    seedd_status status = run(&gather, mine, parts);
    *block = gather.headers;
    return status;
}
