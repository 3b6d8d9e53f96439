#include "client/broadcast/communicator.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/broadcast/variants.h"

struct kept_communicator {
    struct kept_communicator *next;
    uint32_t axes;
    int32_t gpu;
    pid_t process;
    struct nccl_id id; /* zero while there is no comm */
    void *comm;
    int (*abort)(void *comm);
};

/* No work is pending between calls, and unlike ncclCommDestroy an abort waits for no other rank. */
static void drop(struct kept_communicator *kept) {
    if (kept->comm && kept->process == getpid())
        kept->abort(kept->comm);
    kept->comm = nullptr;
    kept->id = (struct nccl_id){};
}

static void release_all(void *first) {
    for (struct kept_communicator *kept = first, *next; kept; kept = next) {
        next = kept->next;
        drop(kept);
        free(kept);
    }
}

static struct kept_communicator *find_kept(const struct call *call, int32_t gpu,
                                           const struct nccl *nccl) {
    struct job_attachment *attachment = job_broadcast_attachment(call->job);
    struct kept_communicator *kept = attachment->data;
    while (kept && (kept->axes != call->group.axes || kept->gpu != gpu))
        kept = kept->next;
    if (kept || !(kept = malloc(sizeof *kept)))
        return kept;
    *kept = (struct kept_communicator){.next = attachment->data,
                                       .axes = call->group.axes,
                                       .gpu = gpu,
                                       .process = getpid(),
                                       .abort = nccl->CommAbort};
    *attachment = (struct job_attachment){kept, release_all};
    return kept;
}

/* An id serves one rendezvous, so each try makes a new one. */
static seedd_status share_new_id(struct call *call, const struct nccl *nccl, struct nccl_id *id) {
    bool first = call->group.position == 0;
    if (first)
        TRY(nccl_check(nccl, nccl->GetUniqueId(id), "to make an id"));
    struct exchange_result result;
    TRY(call_gather(call, (struct exchange_part){id, first ? sizeof *id : 0}, -1, &result));
    bool arrived = result.parts[0].size == sizeof *id;
    if (arrived)
        memcpy(id, result.parts[0].data, sizeof *id);
    exchange_release(&result);
    return arrived ? SEEDD_OK : call_out_of_step(call, 0);
}

static seedd_status open_kept(struct call *call, int32_t gpu, struct communicator *communicator) {
    const struct nccl *nccl = &communicator->nccl;
    struct kept_communicator *kept = communicator->kept = find_kept(call, gpu, nccl);
    if (!kept)
        return OUT_OF_MEMORY();
    /* A rank that was replaced, or has moved to another GPU, lacks the one that the others have. */
    struct variants ids;
    seedd_status status =
        variants_gather(call, (struct exchange_part){&kept->id, sizeof kept->id}, 0, &ids);
    bool reusable = kept->comm && ids.count == 1;
    variants_release(&ids);
    TRY(status);
    if (!reusable) {
        drop(kept);
        TRY(share_new_id(call, nccl, &kept->id));
        struct nccl_config config = nccl_nonblocking_config();
        TRY(nccl_check(nccl,
                       nccl->CommInitRankConfig(&kept->comm, call->group.size, kept->id,
                                                call->group.position, &config),
                       "to build a communicator"));
    }
    communicator->comm = kept->comm;
    return SEEDD_OK;
}

static seedd_status check_lent(const struct call *call, int32_t gpu,
                               struct communicator *communicator) {
    const struct nccl *nccl = &communicator->nccl;
    void *comm = communicator->comm;
    int size = 0;
    int rank = 0;
    int its_gpu = 0;
    TRY(nccl_check(nccl, nccl->CommCount(comm, &size), "to read nccl_comm"));
    TRY(nccl_check(nccl, nccl->CommUserRank(comm, &rank), "to read nccl_comm"));
    TRY(nccl_check(nccl, nccl->CommCuDevice(comm, &its_gpu), "to read nccl_comm"));
    if (size == call->group.size && rank == call->group.position && its_gpu == gpu)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_ARGUMENT,
                "nccl_comm is member %d of %d on GPU %d, but this rank is member %d of %d in its "
                "group, with tensors on GPU %d",
                rank, size, its_gpu, call->group.position, call->group.size, gpu);
}

seedd_status communicator_open(struct call *call, int32_t gpu, struct communicator *communicator) {
    TRY(nccl_load(&communicator->nccl));
    communicator->comm = call->options.nccl_comm;
    if (communicator->comm) {
        TRY(call_wait_alone(call, "earlier work on nccl_comm", communicator_ready, communicator));
        TRY(check_lent(call, gpu, communicator));
    } else {
        TRY(open_kept(call, gpu, communicator));
    }
    return call_wait_together(call, "building the NCCL communicator", communicator_ready,
                              communicator);
}

seedd_status communicator_ready(void *communicator, bool *ready) {
    const struct communicator *self = communicator;
    int state = NCCL_SUCCESS;
    int result = self->nccl.CommGetAsyncError(self->comm, &state);
    *ready = state == NCCL_SUCCESS;
    return nccl_check(&self->nccl, result == NCCL_SUCCESS ? state : result, "in the background");
}

void communicator_abandon(const struct communicator *communicator) {
    if (communicator->kept)
        drop(communicator->kept);
}
