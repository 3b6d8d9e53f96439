/* Every stated limit. Each is set above real use; past it, a call is refused at once. */
#pragma once

/* Names of jobs, streams, axes and tensors, in bytes of UTF-8. */
#define LIMIT_NAME_BYTES 1024
#define LIMIT_MESSAGE_BYTES 4096
#define LIMIT_MESH_AXES 8
#define LIMIT_GPUS 1024
#define LIMIT_WORLD_SIZE (1 << 20)

/* The tensors of one broadcast or verify. */
#define LIMIT_NAMED_TENSORS (1 << 22)

/* A rank's streams, and the bytes of all their names. */
#define LIMIT_STREAMS (1 << 18)
#define LIMIT_STREAM_NAME_BYTES (64 << 20)

/* The lease names of one job and seed, and the bytes of all of a user's lease marks. */
#define LIMIT_LEASE_NAMES (1 << 15)
#define LIMIT_USER_MARK_BYTES (256 << 20)

/* A job's saved state, which fits in a reply, and its (stream, coordinates) pairs. */
#define LIMIT_STATE_BYTES (60 << 20)
#define LIMIT_STATE_OFFSETS (1 << 24)

/* An export or a replacement reads offsets in one go, while others wait: the bytes of a rank's
 * stream names, and an export's streams over all ranks. */
#define LIMIT_KEPT_NAME_BYTES (8 << 20)
#define LIMIT_EXPORTED_STREAMS (1 << 20)

/* A sampler's data set and global batch, in samples. */
#define LIMIT_SAMPLER_SAMPLES (1LL << 60)
#define LIMIT_SAMPLER_BATCH (1LL << 40)

/* Frames: a request's message, a reply's message, and what one rank gives to a gather. */
#define LIMIT_REQUEST_BYTES (32 << 10)
#define LIMIT_REPLY_BYTES (64 << 20)
#define LIMIT_PART_BYTES (256 << 20)

/* A gather through etcd: the bytes of its different parts, and the runs of equal neighbours. */
#define LIMIT_CLUSTER_GATHER_BYTES (64 << 20)
#define LIMIT_CLUSTER_GATHER_PIECES (1 << 15)

/* The jobs of one user whose leases a daemon watches in etcd. */
#define LIMIT_USER_FOLLOWED_JOBS 256

/* What one user may hold in the daemon. The configuration file can change these. */
#define LIMIT_USER_CONNECTIONS 16384
#define LIMIT_USER_DESCRIPTORS 65536
#define LIMIT_USER_JOBS 4096
#define LIMIT_USER_QUEUED_BYTES (4LL << 30)
#define LIMIT_USER_HISTORY_RUNS 1000
#define LIMIT_USER_HISTORY_BYTES (2LL << 30)

/* One user's pages in systemd's descriptor store, gather results that are still in use, and refused
 * descriptors whose close has not returned. */
#define LIMIT_USER_KEPT_PAGES 256
#define LIMIT_USER_LENT_BLOCKS 1024
#define LIMIT_USER_SLOW_CLOSES 8

/* The streams of one rank that a report lists; the rest are only counted. */
#define LIMIT_REPORTED_STREAMS 512

/* What history keeps of the draws of one run, and of all of a user's runs. */
#define LIMIT_RUN_TRACE_BYTES (256 << 20)
#define LIMIT_USER_TRACE_BYTES (1 << 30)
