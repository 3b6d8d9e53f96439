#include "client/broadcast/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <xxhash.h>

#include "client/broadcast/call.h"
#include "client/device/device.h"
#include "client/tensor.h"
#include "kernels/dtype.h"
#include "proto/limits.h"
#include "proto/name.h"

static seedd_status check_entry(const seedd_named_tensor *given, bool written,
                                struct tensor_entry *entry) {
    TRY(name_check(given->name, "tensor"));
    char role[LIMIT_NAME_BYTES + sizeof "tensor \"\""];
    (void)snprintf(role, sizeof role, "tensor \"%s\"", given->name);
    const seedd_tensor *tensor = &given->tensor;
    struct tensor_extent extent;
    TRY(tensor_check(tensor, role, &extent));
    TRY(tensor_check_shard(tensor, role, given->global_shape, given->origin));
    if (written)
        TRY(tensor_check_writable(tensor, role, &extent));
    if (extent.elements > 0)
        TRY(device_check_aligned(tensor->data, dtype_bytes(tensor->dtype), tensor->device, role));
    *entry = (struct tensor_entry){.given = given,
                                   .view = byte_view_of(tensor, extent.strides),
                                   .begin = extent.begin,
                                   .end = extent.end};
    return SEEDD_OK;
}

static seedd_status note_gpu(const struct tensor_entry *entry, int32_t *gpu) {
    int32_t index = entry->given->tensor.device.index;
    if (*gpu >= 0 && *gpu != index)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "tensor \"%s\" is on GPU %d and others on GPU %d: make one call for each GPU",
                    entry->given->name, index, *gpu);
    *gpu = index;
    return SEEDD_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(((const struct tensor_entry *)a)->given->name,
                  ((const struct tensor_entry *)b)->given->name);
}

/* A hash of which bytes the view names, counted from `base`. */
static uint64_t hash_view(const struct tensor_entry *entry, const char *base, uint64_t seed) {
    const struct byte_view *view = &entry->view;
    const uint64_t start[] = {(uintptr_t)view->data - (uintptr_t)base, view->run_bytes};
    seed = XXH3_64bits_withSeed(start, sizeof start, seed);
    seed = XXH3_64bits_withSeed(view->lengths, sizeof view->lengths, seed);
    return XXH3_64bits_withSeed(view->steps, sizeof view->steps, seed);
}

/* Equal for entries that are one tensor under two names. */
static uint64_t hash_identity(const struct tensor_entry *entry) {
    const seedd_tensor *tensor = &entry->given->tensor;
    uint64_t hash = hash_view(entry, nullptr, tensor->dtype);
    for (int axis = 0; axis < tensor->ndim; axis++) {
        const int64_t numbers[] = {tensor->shape[axis], entry_global_shape(entry)[axis],
                                   entry_origin(entry, axis)};
        hash = XXH3_64bits_withSeed(numbers, sizeof numbers, hash);
    }
    return hash;
}

struct place {
    uintptr_t begin;
    uint64_t identity;
    uint32_t index;
};

static int compare_places(const void *left, const void *right) {
    const struct place *a = left;
    const struct place *b = right;
    if (a->begin != b->begin)
        return a->begin < b->begin ? -1 : 1;
    if (a->identity != b->identity)
        return a->identity < b->identity ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Marks the first run of places whose memory overlaps, and returns its length. */
static size_t mark_run(struct tensor_entry *entries, const struct place *places, size_t count) {
    uintptr_t end = entries[places[0].index].end;
    uint32_t anchor = places[0].index;
    bool all_tied = true;
    size_t length = 1;
    for (; length < count && places[length].begin < end; length++) {
        const struct place *place = &places[length];
        if (place->identity == place[-1].identity)
            entries[place->index].tied_to = entries[place[-1].index].tied_to;
        else
            all_tied = false;
        end = MAX(end, entries[place->index].end);
        anchor = MIN(anchor, place->index);
    }
    for (size_t i = 0; i < length && !all_tied; i++) {
        struct tensor_entry *entry = &entries[places[i].index];
        entry->overlap = hash_view(entry, entries[anchor].view.data, anchor) | 1;
    }
    return length;
}

static seedd_status find_ties(struct manifest *manifest) {
    struct place *places = calloc(manifest->count, sizeof *places);
    if (!places)
        return OUT_OF_MEMORY();
    size_t count = 0;
    for (uint32_t index = 0; index < manifest->count; index++) {
        struct tensor_entry *entry = &manifest->entries[index];
        entry->tied_to = index;
        if (entry->view.bytes > 0)
            places[count++] = (struct place){entry->begin, hash_identity(entry), index};
    }
    qsort(places, count, sizeof *places, compare_places);
    for (size_t done = 0; done < count;)
        done += mark_run(manifest->entries, places + done, count - done);
    free(places);
    return SEEDD_OK;
}

seedd_status manifest_create(const seedd_named_tensor *tensors, size_t count, bool written,
                             struct manifest *manifest) {
    *manifest = (struct manifest){.gpu = -1};
    if (count == 0)
        return SEEDD_OK;
    if (!tensors)
        return FAIL(SEEDD_ERROR_ARGUMENT, "tensors is NULL, but count is %zu", count);
    if (count > LIMIT_NAMED_TENSORS)
        return FAIL(SEEDD_ERROR_LIMIT, "%zu tensors are given; the limit is %d", count,
                    LIMIT_NAMED_TENSORS);
    struct tensor_entry *entries = manifest->entries = calloc(count, sizeof *entries);
    if (!entries)
        return OUT_OF_MEMORY();
    for (size_t i = 0; i < count; i++) {
        TRY(check_entry(&tensors[i], written, &entries[i]));
        if (entry_on_gpu(&entries[i]))
            TRY(note_gpu(&entries[i], &manifest->gpu));
    }
    qsort(entries, count, sizeof *entries, compare_names);
    for (size_t i = 1; i < count; i++) {
        if (compare_names(&entries[i - 1], &entries[i]) == 0)
            return FAIL(SEEDD_ERROR_ARGUMENT, "two tensors are named \"%s\"",
                        entries[i].given->name);
    }
    manifest->count = (uint32_t)count;
    return find_ties(manifest);
}

void manifest_release(struct manifest *manifest) {
    free(manifest->entries);
}

struct axes_text axes_text(const int64_t *numbers, int32_t ndim) {
    struct axes_text result = {"["};
    size_t length = 1;
    for (int axis = 0; axis < ndim; axis++)
        length += (size_t)snprintf(result.text + length, sizeof result.text - length, "%s%" PRId64,
                                   axis > 0 ? ", " : "", numbers[axis]);
    result.text[length] = ']';
    return result;
}
