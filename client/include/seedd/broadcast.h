/* Copies and compares named tensors between the ranks of a group. */
#ifndef SEEDD_BROADCAST_H
#define SEEDD_BROADCAST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <seedd/job.h>
#include <seedd/status.h>
#include <seedd/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct seedd_named_tensor {
    const char *name;
    seedd_tensor tensor;
    /* For a shard, tensor.ndim numbers each; NULL for a whole tensor. Only ranks that hold the
     * same piece exchange it. */
    const int64_t *global_shape;
    const int64_t *origin;
} seedd_named_tensor;

typedef struct seedd_broadcast_options {
    size_t size;             /* sizeof(seedd_broadcast_options) */
    const char *const *over; /* the group: ranks that differ only on these axes; NULL: "dp" */
    size_t over_count;
    double timeout;    /* seconds; 0: the job's */
    bool force;        /* send tensors whose fingerprints already agree too */
    void *cuda_stream; /* the cudaStream_t that orders work on device tensors */
    void *nccl_comm;   /* the caller's ncclComm_t for the group; NULL: seedd builds and keeps one */
    uint64_t *bytes_sent; /* if set, receives the bytes that the group sent */
    /* Why this rank cannot take part: the whole group fails with these words. */
    const char *refusal;
} seedd_broadcast_options;

/* Collective. Tensors are matched by name, and the first rank that holds each piece overwrites the
 * others' in place. Any difference in names, dtypes, ties or shapes fails on every rank first. */
seedd_status seedd_job_broadcast(seedd_job *job, const seedd_named_tensor *tensors, size_t count,
                                 const seedd_broadcast_options *options);

/* Collective. SEEDD_ERROR_MISMATCH, on every rank, names the rank and tensor that differ. */
seedd_status seedd_job_verify(seedd_job *job, const seedd_named_tensor *tensors, size_t count,
                              const seedd_broadcast_options *options);

/* A hash of the tensor's elements in row-major order, equal on CPU and GPU. It guards against
 * accidents, not attackers. For a device tensor it waits for `cuda_stream`. */
seedd_status seedd_tensor_fingerprint(const seedd_tensor *tensor, void *cuda_stream,
                                      uint64_t fingerprint[2]);

#ifdef __cplusplus
}
#endif

#endif
