#include "daemon/cluster/pieces.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "proto/error.h"
#include "proto/limits.h"

#define CHUNK_NAME "%016" PRIx64 "%016" PRIx64 "-%08" PRIx64

enum {
    CHUNK_BYTES = KV_MOST_BYTES / 2
};

static seedd_status no_memory(void) {
    return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a call across nodes");
}

static seedd_status add(struct pieces *pieces, struct held_piece piece) {
    if (pieces->count == pieces->capacity) {
        struct held_piece *list = reallocarray(pieces->list, 2 * pieces->count + 8, sizeof piece);
        if (!list)
            return no_memory();
        *pieces = (struct pieces){list, pieces->count, 2 * pieces->count + 8};
    }
    pieces->list[pieces->count++] = piece;
    return SEEDD_OK;
}

seedd_status pieces_add_part(struct pieces *pieces, int32_t position, const struct part *part) {
    XXH128_hash_t hash = XXH3_128bits(part->data, part->size);
    struct held_piece held = {CLUSTER__PIECE__INIT, part->data};
    held.piece.position = position;
    held.piece.count = 1;
    held.piece.size = part->size;
    held.piece.hash_low = hash.low64;
    held.piece.hash_high = hash.high64;
    return add(pieces, held);
}

seedd_status pieces_add_arrivals(struct pieces *pieces, const struct snapshot *arrivals) {
    for (size_t at = 0; at < arrivals->count; at++) {
        const Cluster__Arrival *arrival = arrivals->entries[at].value;
        for (size_t next = 0; arrival->whole && next < arrival->n_pieces; next++)
            TRY(add(pieces, (struct held_piece){*arrival->pieces[next], nullptr}));
    }
    return SEEDD_OK;
}

static int compare(uint64_t left, uint64_t right) {
    return (left > right) - (left < right);
}

static int by_content(const void *left, const void *right) {
    const Cluster__Piece *a = left, *b = right;
    int order = compare(a->hash_high, b->hash_high);
    order = order ? order : compare(a->hash_low, b->hash_low);
    return order ? order : compare(a->size, b->size);
}

static int by_position(const void *left, const void *right) {
    return ((const Cluster__Piece *)left)->position - ((const Cluster__Piece *)right)->position;
}

static bool is_repeat(const struct pieces *pieces, size_t at) {
    return at > 0 && by_content(&pieces->list[at], &pieces->list[at - 1]) == 0;
}

/* Sorts them by content. */
static uint64_t count_distinct_bytes(struct pieces *pieces) {
    qsort(pieces->list, pieces->count, sizeof *pieces->list, by_content);
    uint64_t bytes = 0;
    for (size_t at = 0; at < pieces->count && bytes <= LIMIT_CLUSTER_GATHER_BYTES; at++) {
        uint64_t size = pieces->list[at].piece.size;
        bytes += is_repeat(pieces, at) ? 0 : size < LIMIT_PART_BYTES ? size : LIMIT_PART_BYTES;
    }
    return bytes;
}

seedd_status pieces_check_size(struct pieces *pieces, const char *purpose) {
    if (count_distinct_bytes(pieces) <= LIMIT_CLUSTER_GATHER_BYTES &&
        pieces->count <= LIMIT_CLUSTER_GATHER_PIECES)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_LIMIT,
                "%s would send more than %d different bytes or %d different parts through etcd: "
                "lend the job's own collectives",
                purpose, LIMIT_CLUSTER_GATHER_BYTES, LIMIT_CLUSTER_GATHER_PIECES);
}

bool pieces_next_batch(const struct pieces *pieces, struct upload *upload, const char *folder,
                       struct batch *batch) {
    for (size_t bytes = 0; upload->piece < pieces->count;
         *upload = (struct upload){upload->piece + 1, 0}) {
        const struct held_piece *held = &pieces->list[upload->piece];
        while (!is_repeat(pieces, upload->piece) && upload->byte < held->piece.size) {
            size_t left = held->piece.size - upload->byte;
            size_t size = left < CHUNK_BYTES ? left : CHUNK_BYTES;
            if (batch->count == KV_MOST_CHANGES - 1 || (bytes += size) > CHUNK_BYTES)
                return false;
            snprintf(batch->keys[batch->count], sizeof *batch->keys, "%s" CHUNK_NAME, folder,
                     held->piece.hash_high, held->piece.hash_low, upload->byte);
            Cluster__Chunk *chunk = &batch->chunks[batch->count++];
            cluster__chunk__init(chunk);
            chunk->bytes = (ProtobufCBinaryData){size, (uint8_t *)held->bytes + upload->byte};
            upload->byte += size;
        }
    }
    return true;
}

seedd_status pieces_merge(const struct pieces *pieces, Cluster__Piece ***merged, size_t *count) {
    Cluster__Piece **list = calloc(pieces->count, sizeof(Cluster__Piece *) + sizeof **list);
    if (!(*merged = list))
        return no_memory();
    Cluster__Piece *copies = (Cluster__Piece *)(list + pieces->count);
    for (size_t at = 0; at < pieces->count; at++)
        copies[at] = pieces->list[at].piece;
    qsort(copies, pieces->count, sizeof *copies, by_position);
    *count = 0;
    for (size_t at = 0; at < pieces->count; at++) {
        Cluster__Piece *last = *count ? list[*count - 1] : nullptr;
        if (last && last->position + last->count == copies[at].position &&
            by_content(last, &copies[at]) == 0)
            last->count += copies[at].count;
        else
            list[(*count)++] = &copies[at];
    }
    return SEEDD_OK;
}

static const struct held_piece *find_own(const struct pieces *own, const Cluster__Piece *piece) {
    return bsearch(piece, own->list, own->count, sizeof *own->list, by_content);
}

bool pieces_cover(const struct pieces *own, const Cluster__Outcome *outcome) {
    for (size_t at = 0; at < outcome->n_pieces; at++) {
        if (outcome->pieces[at]->size > 0 && !find_own(own, outcome->pieces[at]))
            return false;
    }
    return true;
}

static int by_chunk_name(const void *name, const void *entry) {
    return strcmp(name, strrchr(((const struct entry *)entry)->key, '/') + 1);
}

static bool join_chunks(const Cluster__Piece *piece, const struct snapshot *chunks, uint8_t *into) {
    for (uint64_t done = 0; done < piece->size;) {
        char name[64];
        snprintf(name, sizeof name, CHUNK_NAME, piece->hash_high, piece->hash_low, done);
        const struct entry *entry =
            chunks && chunks->count
                ? bsearch(name, chunks->entries, chunks->count, sizeof *entry, by_chunk_name)
                : nullptr;
        const Cluster__Chunk *chunk = entry ? entry->value : nullptr;
        if (!chunk || chunk->bytes.len == 0 || chunk->bytes.len > piece->size - done)
            return false;
        memcpy(into + done, chunk->bytes.data, chunk->bytes.len);
        done += chunk->bytes.len;
    }
    return true;
}

static seedd_status place(struct pieces *all, int32_t size, const struct pieces *own,
                          const struct snapshot *chunks, struct assembly *assembly) {
    uint64_t bytes = count_distinct_bytes(all);
    bool sound = bytes <= LIMIT_CLUSTER_GATHER_BYTES;
    if (sound && (!(assembly->parts = calloc(size, sizeof *assembly->parts)) ||
                  !(assembly->bytes = malloc(bytes + 1))))
        return no_memory();
    uint8_t *spare = assembly->bytes;
    int64_t placed = 0;
    int32_t original = 0;
    for (size_t at = 0; sound && at < all->count; at++) {
        const Cluster__Piece *piece = &all->list[at].piece;
        if (!(sound = piece->position >= 0 && piece->count > 0 &&
                      piece->count <= size - piece->position))
            break;
        if (!is_repeat(all, at)) {
            const struct held_piece *held = find_own(own, piece);
            sound = held || join_chunks(piece, chunks, spare);
            original = piece->position;
            assembly->parts[original] =
                (struct part){held ? (void *)held->bytes : spare, piece->size, 0};
            spare += piece->size;
        }
        for (int32_t next = 0; next < piece->count; next++)
            assembly->parts[piece->position + next].original = original;
        placed += piece->count;
    }
    if (sound && placed == size)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_STORAGE, "what the other nodes left in etcd is damaged or has expired");
}

seedd_status pieces_assemble(const Cluster__Outcome *outcome, int32_t size,
                             const struct pieces *own, const struct snapshot *chunks,
                             struct assembly *assembly) {
    *assembly = (struct assembly){};
    struct pieces all = {};
    seedd_status status =
        outcome->n_pieces ? SEEDD_OK : FAIL(SEEDD_ERROR_STORAGE, "etcd holds an empty outcome");
    for (size_t at = 0; status == SEEDD_OK && at < outcome->n_pieces; at++)
        status = add(&all, (struct held_piece){*outcome->pieces[at], nullptr});
    if (status == SEEDD_OK)
        status = place(&all, size, own, chunks, assembly);
    free(all.list);
    return status;
}

void assembly_release(struct assembly *assembly) {
    free(assembly->parts);
    free(assembly->bytes);
}
