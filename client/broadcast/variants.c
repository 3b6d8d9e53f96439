#include "client/broadcast/variants.h"

#include <search.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

/* What all ranks together put into one gather. */
#define ROUND_BYTES ((size_t)1 << 20)

struct summary {
    XXH128_hash_t digest;
    uint64_t size;
};

static int compare_summaries(const void *a, const void *b) {
    return memcmp(((const struct exchange_part *)a)->data, ((const struct exchange_part *)b)->data,
                  sizeof(struct summary));
}

static void keep_key(void *key) {
    (void)key;
}

static seedd_status sort_positions(const struct call *call, const struct exchange_part *parts,
                                   void **seen, struct variants *variants) {
    for (int32_t position = 0; position < call->group.size; position++) {
        struct summary summary;
        if (parts[position].size != sizeof summary)
            return call_out_of_step(call, position);
        const struct exchange_part **first = tsearch(&parts[position], seen, compare_summaries);
        if (!first)
            return OUT_OF_MEMORY();
        if (*first != &parts[position]) {
            variants->of_position[position] = variants->of_position[*first - parts];
            continue;
        }
        memcpy(&summary, parts[position].data, sizeof summary);
        variants->of_position[position] = variants->count;
        variants->list[variants->count++] = (struct variant){position, summary.size, nullptr};
    }
    return SEEDD_OK;
}

static seedd_status compare_digests(struct call *call, struct exchange_part mine,
                                    struct variants *variants) {
    variants->list = calloc((size_t)call->group.size, sizeof *variants->list);
    variants->of_position = calloc((size_t)call->group.size, sizeof *variants->of_position);
    if (!variants->list || !variants->of_position)
        return OUT_OF_MEMORY();
    struct summary summary = {XXH3_128bits(mine.data, mine.size), mine.size};
    struct exchange_result result;
    TRY(call_gather(call, (struct exchange_part){&summary, sizeof summary}, -1, &result));
    void *seen = nullptr;
    seedd_status status = sort_positions(call, result.parts, &seen, variants);
    tdestroy(seen, keep_key);
    exchange_release(&result);
    return status;
}

static size_t slice_size(const struct variant *variant, size_t offset, size_t slice) {
    return offset < variant->size ? MIN(slice, variant->size - offset) : 0;
}

static seedd_status fetch_slices(struct call *call, struct exchange_part mine,
                                 const struct variants *variants, int32_t count, size_t offset,
                                 size_t slice) {
    int32_t own = variants->of_position[call->group.position];
    struct exchange_part sent = {};
    if (own < count && variants->list[own].holder == call->group.position && offset < mine.size)
        sent = (struct exchange_part){(const char *)mine.data + offset,
                                      slice_size(&variants->list[own], offset, slice)};
    struct exchange_result result;
    TRY(call_gather(call, sent, -1, &result));
    seedd_status status = SEEDD_OK;
    for (const struct variant *variant = variants->list; count > 0; variant++, count--) {
        struct exchange_part part = result.parts[variant->holder];
        if (part.size != slice_size(variant, offset, slice))
            status = call_out_of_step(call, variant->holder);
        else if (part.size > 0)
            memcpy((uint8_t *)variant->data + offset, part.data, part.size);
    }
    exchange_release(&result);
    return status;
}

static seedd_status fetch(struct call *call, struct exchange_part mine, struct variants *variants,
                          int32_t count) {
    size_t total = 1;
    size_t longest = 0;
    for (int32_t i = 0; i < count; i++) {
        if (ckd_add(&total, total, variants->list[i].size))
            return OUT_OF_MEMORY();
        longest = MAX(longest, variants->list[i].size);
    }
    uint8_t *next = variants->storage = malloc(total);
    if (!next)
        return OUT_OF_MEMORY();
    for (int32_t i = 0; i < count; next += variants->list[i++].size)
        variants->list[i].data = next;
    size_t slice = howmany(ROUND_BYTES, (size_t)count);
    for (size_t offset = 0; offset < longest; offset += slice)
        TRY(fetch_slices(call, mine, variants, count, offset, slice));
    return SEEDD_OK;
}

seedd_status variants_gather(struct call *call, struct exchange_part mine, int32_t wanted,
                             struct variants *variants) {
    *variants = (struct variants){};
    TRY(compare_digests(call, mine, variants));
    int32_t count = MIN(wanted, variants->count);
    if (variants->count > 1)
        return count > 0 ? fetch(call, mine, variants, count) : SEEDD_OK;
    variants->list[0].data = mine.data;
    return SEEDD_OK;
}

void variants_release(struct variants *variants) {
    free(variants->storage);
    free(variants->of_position);
    free(variants->list);
}
