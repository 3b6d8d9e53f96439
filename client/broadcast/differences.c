#include "client/broadcast/differences.h"

#include <stdlib.h>
#include <string.h>

#include "client/broadcast/fingerprint.h"
#include "client/broadcast/variants.h"
#include "client/device/device.h"

struct comparison {
    struct call *call;
    const struct manifest *manifest;
    struct pieces *pieces;
    bool sampling;
    struct fingerprint *hashes; /* one for each entry; zero if it is not compared */
    struct hash_order *gpu_orders;
    struct variants variants;
};

static bool is_open(const struct comparison *comparison, const struct piece *piece) {
    return !piece->differs && !(comparison->sampling && entry_on_gpu(piece->entry));
}

static seedd_status hash_on_gpu(struct comparison *comparison, size_t count) {
    void *stream = comparison->call->options.cuda_stream;
    void *previous = nullptr;
    TRY(device_enter(comparison->manifest->gpu, &previous));
    /* What the stream already holds might never end, and the wait for the hashes has no deadline.
     */
    seedd_status status = call_wait_alone(comparison->call, "earlier work on the CUDA stream",
                                          device_stream_done, stream);
    if (status == SEEDD_OK)
        status = fingerprint_on_gpu(comparison->gpu_orders, count, stream);
    device_leave(previous);
    return status;
}

static seedd_status hash_own_pieces(struct comparison *comparison) {
    size_t gpu_count = 0;
    for (size_t i = 0; i < comparison->pieces->count; i++) {
        const struct piece *piece = &comparison->pieces->list[i];
        if (!piece->team->mine || !is_open(comparison, piece))
            continue;
        const struct byte_view *view = &piece->entry->view;
        struct fingerprint *hash =
            &comparison->hashes[piece->entry - comparison->manifest->entries];
        if (entry_on_gpu(piece->entry))
            comparison->gpu_orders[gpu_count++] = (struct hash_order){view, hash};
        else
            *hash = comparison->sampling ? fingerprint_host_sample(view)
                                         : fingerprint_host(view, isa_selected());
    }
    return gpu_count > 0 ? hash_on_gpu(comparison, gpu_count) : SEEDD_OK;
}

static bool hashes_equal(const struct comparison *comparison, const struct piece *piece, int32_t a,
                         int32_t b) {
    const struct variants *variants = &comparison->variants;
    size_t offset =
        (size_t)(piece->entry - comparison->manifest->entries) * sizeof(struct fingerprint);
    return memcmp(variants->list[variants->of_position[a]].data + offset,
                  variants->list[variants->of_position[b]].data + offset,
                  sizeof(struct fingerprint)) == 0;
}

/* A majority vote in one pass, so that the rank that strayed is blamed even if it is the first. */
static void judge(const struct comparison *comparison, struct piece *piece) {
    const struct team *team = piece->team;
    for (int32_t i = 0, lead = 0; i < team->size; i++) {
        if (lead == 0)
            piece->usual = team->members[i];
        lead += hashes_equal(comparison, piece, piece->usual, team->members[i]) ? 1 : -1;
    }
    for (int32_t i = 0; i < team->size && !piece->differs; i++) {
        piece->odd = team->members[i];
        piece->differs = !hashes_equal(comparison, piece, piece->usual, piece->odd);
    }
}

static seedd_status compare_hashes(struct comparison *comparison) {
    if (!comparison->hashes || !comparison->gpu_orders)
        return OUT_OF_MEMORY();
    TRY(hash_own_pieces(comparison));
    struct exchange_part mine = {comparison->hashes,
                                 comparison->manifest->count * sizeof *comparison->hashes};
    TRY(variants_gather(comparison->call, mine, INT32_MAX, &comparison->variants));
    for (int32_t i = 0; i < comparison->variants.count; i++) {
        if (comparison->variants.list[i].size != mine.size)
            return call_out_of_step(comparison->call, comparison->variants.list[i].holder);
    }
    for (size_t i = 0; i < comparison->pieces->count && comparison->variants.count > 1; i++) {
        if (is_open(comparison, &comparison->pieces->list[i]))
            judge(comparison, &comparison->pieces->list[i]);
    }
    return SEEDD_OK;
}

static seedd_status compare(struct call *call, const struct manifest *manifest,
                            struct pieces *pieces, bool sampling) {
    struct comparison comparison = {
        .call = call, .manifest = manifest, .pieces = pieces, .sampling = sampling};
    bool any_open = false;
    for (size_t i = 0; i < pieces->count; i++)
        any_open |= is_open(&comparison, &pieces->list[i]);
    if (!any_open)
        return SEEDD_OK;
    comparison.hashes = calloc(manifest->count, sizeof *comparison.hashes);
    comparison.gpu_orders = calloc(manifest->count, sizeof *comparison.gpu_orders);
    seedd_status status = compare_hashes(&comparison);
    variants_release(&comparison.variants);
    free(comparison.gpu_orders);
    free(comparison.hashes);
    return status;
}

seedd_status differences_sample(struct call *call, const struct manifest *manifest,
                                struct pieces *pieces) {
    return compare(call, manifest, pieces, true);
}

seedd_status differences_find(struct call *call, const struct manifest *manifest,
                              struct pieces *pieces) {
    return compare(call, manifest, pieces, false);
}
