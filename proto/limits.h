/* Every stated limit. Each is set above real use; past it, a call is refused at once. */
#pragma once

/* Names of jobs, streams, axes and tensors, in bytes of UTF-8. */
#define LIMIT_NAME_BYTES 1024
#define LIMIT_MESSAGE_BYTES 4096
#define LIMIT_MESH_AXES 8
#define LIMIT_WORLD_SIZE (1 << 20)

/* The tensors of one broadcast or verify. */
#define LIMIT_NAMED_TENSORS (1 << 22)

/* A rank's streams, and the bytes of all their names. */
#define LIMIT_STREAMS (1 << 18)
#define LIMIT_STREAM_NAME_BYTES (64 << 20)

/* A sampler's data set and global batch, in samples. */
#define LIMIT_SAMPLER_SAMPLES (1LL << 60)
#define LIMIT_SAMPLER_BATCH (1LL << 40)
