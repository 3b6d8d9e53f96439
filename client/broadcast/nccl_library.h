/* NCCL, loaded at run time. The few declarations that are needed are repeated here, so that a build
 * needs no nccl.h; tests compare them with the real header where there is one. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>

enum {
    NCCL_SUCCESS = 0,
    NCCL_IN_PROGRESS = 7,
    NCCL_UINT8 = 1
};

struct nccl_id {
    char bytes[128];
};

/* ncclConfig_t as of NCCL 2.17. Later versions read its size and default the rest. */
struct nccl_config {
    size_t size;
    unsigned magic, version;
    int blocking, cluster_size, min_blocks, max_blocks;
    const char *network;
};

struct nccl {
    int (*GetUniqueId)(struct nccl_id *id);
    int (*CommInitRankConfig)(void **comm, int size, struct nccl_id id, int rank,
                              struct nccl_config *config);
    int (*CommAbort)(void *comm);
    int (*CommGetAsyncError)(void *comm, int *result);
    int (*CommCount)(void *comm, int *size);
    int (*CommUserRank)(void *comm, int *rank);
    int (*CommCuDevice)(void *comm, int *gpu);
    int (*GroupStart)(void);
    int (*GroupEnd)(void);
    int (*Broadcast)(const void *from, void *to, size_t count, int type, int root, void *comm,
                     void *stream);
    int (*Send)(const void *from, size_t count, int type, int peer, void *comm, void *stream);
    int (*Recv)(void *to, size_t count, int type, int peer, void *comm, void *stream);
    const char *(*GetErrorString)(int result);
    const char *(*GetLastError)(void *comm);
};

/* The functions stay valid for the life of the process. */
seedd_status nccl_load(struct nccl *nccl);

/* Turns a result into a status. NCCL_IN_PROGRESS is not a failure. */
seedd_status nccl_check(const struct nccl *nccl, int result, const char *step);

struct nccl_config nccl_nonblocking_config(void);
