/* A stand-in for the CUDA runtime and driver, strict wherever a GPU may be:
 *
 * - Device memory faults when the host touches it, or a kernel of another GPU. Under ASan it has
 *   red zones. New memory holds junk.
 * - Nothing on a stream runs, and no host buffer is read, until someone waits for that stream.
 * - The GPUs differ in size and in the order of their threads.
 * - During a capture, the calls that CUDA forbids fail and spoil the capture. */
#pragma once

#include "tests/gpu/cuda.h"

enum {
    STANDIN_DEVICES = 4
};

/* Change these only while no other thread uses the stand-in. */
struct standin_faults {
    bool no_driver;
    bool wrong_results; /* every copy to the host has one bit flipped */
    bool failing_launches;
    bool out_of_memory;
    unsigned blocks; /* unless 0, every launch runs on this many blocks */
};
extern struct standin_faults standin_faults;

struct standin_counts {
    int launches, copies, allocations, waits;
    int live_allocations, distinct_kernels;
    bool has_context[STANDIN_DEVICES];
};
extern struct standin_counts standin_counts;

/* A test makes a context of its own by defining one. */
struct standin_context {
    int device;
};
int cuCtxGetCurrent(void **context);
int cuCtxSetCurrent(void *context);

/* Enqueues work that may touch the GPU's memory. It must not block: while it returns false, the
 * stream is busy and it is called again. */
cudaError_t standin_enqueue(cudaStream_t stream, bool (*step)(void *argument), void *argument);
