#include <stdlib.h>

#include "client/broadcast/agreement.h"
#include "client/broadcast/differences.h"
#include "client/broadcast/route.h"
#include "proto/text.h"

struct work {
    struct call call;
    struct manifest manifest;
    struct pieces pieces;
    struct route_plan plan;
};

static seedd_status send_routes(struct call *call, const struct route_plan *plan) {
    bool host = plan->host.list != plan->host.end;
    if (host && !call->group.one_node && !job_lent(call->job))
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "tensor \"%s\" is in host memory and the group spans nodes, which needs a "
                    "transport lent by the caller; or move it to a GPU first",
                    plan->host.list->pieces->entry->given->name);
    /* NCCL goes first: it is the one that can refuse, and then no tensor has changed. */
    if (plan->gpu.list != plan->gpu.end)
        TRY(nccl_send(call, plan->gpu));
    if (!host)
        return SEEDD_OK;
    return call->group.one_node ? shared_memory_send(call, plan->host)
                                : lent_send(call, plan->host);
}

static seedd_status broadcast(struct work *work) {
    for (size_t i = 0; i < work->pieces.count; i++)
        work->pieces.list[i].differs = work->call.options.force;
    TRY(differences_sample(&work->call, &work->manifest, &work->pieces));
    TRY(differences_find(&work->call, &work->manifest, &work->pieces));
    TRY(route_plan(&work->pieces, &work->plan));
    return send_routes(&work->call, &work->plan);
}

static seedd_status verify(struct work *work) {
    TRY(differences_find(&work->call, &work->manifest, &work->pieces));
    const struct piece *first = nullptr;
    const struct piece *last = nullptr;
    size_t tensors = 0;
    for (size_t i = 0; i < work->pieces.count; i++) {
        const struct piece *piece = &work->pieces.list[i];
        if (!piece->differs)
            continue;
        tensors += !last || last->entry != piece->entry;
        first = first ? first : piece;
        last = piece;
    }
    if (!first)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_MISMATCH,
                "tensor \"%s\" on rank %d differs from that on rank %d (tensors that differ: %zu "
                "of %u)",
                first->entry->given->name, call_rank(&work->call, first->odd),
                call_rank(&work->call, first->usual), tensors, work->manifest.count);
}

static seedd_status run(struct work *work, const seedd_named_tensor *tensors, size_t count,
                        bool sending) {
    TRY(manifest_create(tensors, count, sending, &work->manifest));
    if (work->call.group.size == 1)
        return SEEDD_OK;
    TRY(agreement_check(&work->call, &work->manifest, sending));
    TRY(pieces_find(&work->call, &work->manifest, &work->pieces));
    return sending ? broadcast(work) : verify(work);
}

/* Says what a broadcast that was cut short has left in the caller's memory. */
static void describe_damage(const struct work *work, seedd_status status) {
    bool writing = work->call.writing;
    bool cut_short = status == SEEDD_ERROR_PEER_LOST || status == SEEDD_ERROR_TIMEOUT;
    if (!writing && (!cut_short || work->manifest.count == 0))
        return;
    const struct tensor_entry *first = writing ? work->pieces.list->entry : work->manifest.entries;
    struct text name = {};
    text_append_escaped(&name, first->given->name);
    error_set_message("%s; tensor \"%s\" and any others %s", seedd_error_message(), name.bytes,
                      writing ? "being sent may be partly overwritten" : "are unchanged");
}

static seedd_status collective(seedd_job *job, const seedd_named_tensor *tensors, size_t count,
                               const seedd_broadcast_options *options, bool sending) {
    struct work work = {};
    seedd_status status = call_begin(&work.call, job, sending ? "broadcast" : "verify", options);
    if (status == SEEDD_OK)
        status = run(&work, tensors, count, sending);
    status = call_end(&work.call, status);
    if (status == SEEDD_OK && work.call.options.bytes_sent)
        *work.call.options.bytes_sent = work.plan.bytes;
    if (status != SEEDD_OK && sending)
        describe_damage(&work, status);
    free(work.plan.storage);
    pieces_release(&work.pieces);
    manifest_release(&work.manifest);
    return status;
}

seedd_status seedd_job_broadcast(seedd_job *job, const seedd_named_tensor *tensors, size_t count,
                                 const seedd_broadcast_options *options) {
    return collective(job, tensors, count, options, true);
}

seedd_status seedd_job_verify(seedd_job *job, const seedd_named_tensor *tensors, size_t count,
                              const seedd_broadcast_options *options) {
    return collective(job, tensors, count, options, false);
}
