/* A stand-in for libnccl.so.2, on the stand-in CUDA runtime. It moves real bytes between threads
 * and forked processes, and aborts the program when its caller breaks one of NCCL's rules:
 *
 * - A communicator is non-blocking, and is used with its own GPU current.
 * - Building one and ending a group answer "in progress". Until that clears nothing else may be
 *   issued, and the group's work is not on its stream.
 * - An id serves one rendezvous.
 * - After an error, the only thing left to do with a communicator is to abort it, once.
 * - Both ends of a message agree on its kind and size. */
#pragma once

#include <stdatomic.h>

enum nccl_fault {
    NCCL_WORKS,
    NCCL_INIT_FAILS,
    NCCL_INIT_HANGS,
    NCCL_CALL_FAILS,
    NCCL_TRANSFER_FAILS,
    NCCL_TRANSFER_HANGS,
    NCCL_PROCESS_DIES,       /* in a transfer, and its peers hang */
    NCCL_PROCESS_DIES_LOUDLY /* and its peers get a remote error */
};

struct standin_nccl {
    _Atomic enum nccl_fault fault;
    atomic_int faulty_rank;
    atomic_int ids, live_communicators, broadcasts, sends;
};

/* Shared with forked processes. */
extern struct standin_nccl *standin_nccl;
