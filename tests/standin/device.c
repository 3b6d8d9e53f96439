/* GPUs and contexts. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/state.h"

struct standin_faults standin_faults;
struct standin_counts standin_counts;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static thread_local int current_device;
static thread_local struct standin_context *current_context;
static struct standin_context primary_contexts[STANDIN_DEVICES] = {{0}, {1}, {2}, {3}};

/* For tests that start a whole program. */
__attribute__((constructor)) static void read_fault(void) {
    const char *fault = getenv("STANDIN_FAULT");
    standin_faults.no_driver = fault && strcmp(fault, "no_driver") == 0;
    standin_faults.wrong_results = fault && strcmp(fault, "wrong_results") == 0;
}

void standin_lock(void) {
    pthread_mutex_lock(&lock);
}

void standin_unlock(const int *guard) {
    (void)guard;
    pthread_mutex_unlock(&lock);
}

int device_in_use(void) {
    LOCKED;
    if (!current_context) {
        current_context = &primary_contexts[current_device];
        standin_counts.has_context[current_device] = true;
    }
    return current_device;
}

static cudaError_t answer(int *result, int value) {
    *result = value;
    return standin_faults.no_driver ? cudaErrorInsufficientDriver : cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    return answer(count, STANDIN_DEVICES);
}

cudaError_t cudaGetDevice(int *device) {
    return answer(device, current_device);
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = standin_faults.no_driver ? 0 : 13000;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    if (device < 0 || device >= STANDIN_DEVICES)
        return cudaErrorInvalidDevice;
    current_device = device;
    current_context = nullptr;
    device_in_use();
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
    static const int multiprocessors[STANDIN_DEVICES] = {1, 2, 7, 132};
    if (attribute == cudaDevAttrMultiProcessorCount)
        return answer(value, multiprocessors[device]);
    return answer(value, attribute == cudaDevAttrComputeCapabilityMajor ? 9 : 0);
}

const char *cudaGetErrorString(cudaError_t error) {
    switch (error) {
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidResourceHandle:
        return "invalid resource handle";
    case cudaErrorStreamCaptureUnsupported:
        return "operation not permitted when stream is capturing";
    default:
        return "invalid argument";
    }
}

/* The driver's calls, which the library finds with dlsym. */
int cuPointerGetAttributes(unsigned count, const int *attributes, int **values,
                           const void *pointer);

int cuCtxGetCurrent(void **context) {
    *context = current_context;
    return 0;
}

int cuCtxSetCurrent(void *context) {
    current_context = context;
    current_device = context ? current_context->device : 0;
    return 0;
}

int cuPointerGetAttributes(unsigned count, const int *attributes, int **values,
                           const void *pointer) {
    enum {
        MEMORY_TYPE = 2,
        DEVICE_ORDINAL = 9,
        ON_DEVICE = 2
    };
    int owner = memory_owner(pointer);
    for (unsigned i = 0; i < count; i++) {
        *values[i] = 0;
        if (attributes[i] == MEMORY_TYPE && owner >= 0)
            *values[i] = ON_DEVICE;
        if (attributes[i] == DEVICE_ORDINAL)
            *values[i] = owner;
    }
    return 0;
}
