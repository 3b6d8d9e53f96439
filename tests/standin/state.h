/* What the stand-in's files share. All of it is guarded by one lock. */
#pragma once

#include "tests/standin/standin.h"

void standin_lock(void);
void standin_unlock(const int *guard);

/* Holds the lock to the end of the block. */
#define LOCKED __attribute__((cleanup(standin_unlock))) const int guard = (standin_lock(), 0)

/* The calling thread's GPU, which from now on has a context. */
int device_in_use(void);

/* The GPU that holds the address, or -1. */
int memory_owner(const void *pointer);
bool memory_is_allocated(const void *pointer, size_t bytes);
void memory_expose(int device, bool exposed);

/* For a call that a capture forbids. It spoils the captures, if there are any to mind. */
cudaError_t capture_forbids(void);

/* `argument` is copied. */
cudaError_t stream_enqueue(cudaStream_t stream, bool (*step)(void *argument), const void *argument,
                           size_t bytes);
int stream_device(cudaStream_t stream);
