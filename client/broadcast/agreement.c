#include "client/broadcast/agreement.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "client/broadcast/packing.h"
#include "client/broadcast/variants.h"
#include "kernels/dtype.h"

struct description {
    const char *name; /* empty after the last tensor */
    seedd_dtype dtype;
    bool on_gpu;
    int32_t ndim;
    int64_t shape[SEEDD_MAX_DIMS];
};

static void describe(const struct call *call, const struct manifest *manifest, bool sending,
                     struct packer *packer) {
    pack_number(packer, sending && call->options.force);
    pack_number(packer, sending && call->options.nccl_comm);
    for (uint32_t i = 0; i < manifest->count; i++) {
        const struct tensor_entry *entry = &manifest->entries[i];
        const seedd_tensor *tensor = &entry->given->tensor;
        pack_text(packer, entry->given->name);
        pack_number(packer, tensor->dtype);
        pack_number(packer, sending && entry_on_gpu(entry));
        pack_number(packer, (uint64_t)tensor->ndim);
        for (int axis = 0; axis < tensor->ndim; axis++)
            pack_number(packer, (uint64_t)entry_global_shape(entry)[axis]);
    }
}

static struct description next_description(struct unpacker *unpacker) {
    struct description description = {.name = unpack_text(unpacker)};
    description.dtype = (seedd_dtype)(unpack_number(unpacker) % DTYPE_COUNT);
    description.on_gpu = unpack_number(unpacker);
    description.ndim = (int32_t)(unpack_number(unpacker) % (SEEDD_MAX_DIMS + 1));
    for (int axis = 0; axis < description.ndim; axis++)
        description.shape[axis] = (int64_t)unpack_number(unpacker);
    return description;
}

static seedd_status compare_tensors(const struct description tensors[2], const int32_t ranks[2]) {
    const struct description *a = &tensors[0];
    const struct description *b = &tensors[1];
    int order = strcmp(a->name, b->name);
    if (order != 0) {
        /* Both lists are sorted, so the other one has gone past the earlier name. */
        int owner = !*a->name || (*b->name && order > 0);
        return FAIL(SEEDD_ERROR_MISMATCH, "tensor \"%s\" is on rank %d but missing on rank %d",
                    tensors[owner].name, ranks[owner], ranks[!owner]);
    }
    if (a->dtype != b->dtype)
        return FAIL(SEEDD_ERROR_MISMATCH, "tensor \"%s\" is %s on rank %d but %s on rank %d",
                    a->name, dtype_name(b->dtype), ranks[1], dtype_name(a->dtype), ranks[0]);
    if (a->ndim != b->ndim || memcmp(a->shape, b->shape, sizeof a->shape) != 0)
        return FAIL(SEEDD_ERROR_MISMATCH, "tensor \"%s\" has shape %s on rank %d but %s on rank %d",
                    a->name, axes_text(b->shape, b->ndim).text, ranks[1],
                    axes_text(a->shape, a->ndim).text, ranks[0]);
    if (a->on_gpu != b->on_gpu)
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "tensor \"%s\" is on a GPU on rank %d but in host memory on rank %d", a->name,
                    ranks[b->on_gpu], ranks[a->on_gpu]);
    return SEEDD_OK;
}

static seedd_status compare_option(struct unpacker sides[2], const int32_t ranks[2],
                                   const char *option) {
    bool first = unpack_number(&sides[0]);
    bool second = unpack_number(&sides[1]);
    if (first == second)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_MISMATCH, "%s is set on rank %d but not on rank %d", option,
                ranks[second], ranks[first]);
}

/* Names the first difference between two variants, which always have one. */
static seedd_status explain(const struct call *call, const struct variant variants[2]) {
    struct unpacker sides[2];
    int32_t ranks[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = (struct unpacker){variants[i].data, variants[i].data + variants[i].size};
        ranks[i] = call_rank(call, variants[i].holder);
    }
    TRY(compare_option(sides, ranks, "force"));
    TRY(compare_option(sides, ranks, "nccl_comm"));
    while (sides[0].next < sides[0].end || sides[1].next < sides[1].end) {
        struct description tensors[] = {next_description(&sides[0]), next_description(&sides[1])};
        TRY(compare_tensors(tensors, ranks));
    }
    return FAIL(SEEDD_ERROR_PROTOCOL, "rank %d and rank %d describe tensors in different ways",
                ranks[0], ranks[1]);
}

seedd_status agreement_check(struct call *call, const struct manifest *manifest, bool sending) {
    struct packer packer = {};
    describe(call, manifest, sending, &packer);
    struct variants variants = {};
    seedd_status status =
        packer.failed
            ? OUT_OF_MEMORY()
            : variants_gather(call, (struct exchange_part){packer.data, packer.size}, 2, &variants);
    if (status == SEEDD_OK && variants.count > 1)
        status = explain(call, variants.list);
    variants_release(&variants);
    free(packer.data);
    return status;
}
