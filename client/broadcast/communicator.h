/* The NCCL communicator of a call: the caller's, or one that is built once and kept with the job.
 */
#pragma once

#include "client/broadcast/call.h"
#include "client/broadcast/nccl_library.h"

struct communicator {
    struct nccl nccl;
    void *comm;
    struct kept_communicator *kept; /* NULL for the caller's */
};

/* Collective, with `gpu` current. The communicator starts zeroed. */
seedd_status communicator_open(struct call *call, int32_t gpu, struct communicator *communicator);

/* A call_condition: NCCL has finished what it last answered "in progress" to. */
seedd_status communicator_ready(void *communicator, bool *ready);

/* After any failure. Aborts a kept communicator, so that its work on the GPU ends and the next call
 * builds another. The caller's is the caller's to abort. */
void communicator_abandon(const struct communicator *communicator);
