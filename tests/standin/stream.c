/* Deferred streams, and graphs as recorded queues. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/state.h"

struct work {
    struct work *next;
    bool (*step)(void *argument);
    size_t bytes;
    alignas(16) char argument[];
};

struct queue {
    struct work *first, *last;
};

struct CUgraph_st {
    struct queue queue;
    bool spoiled;
};

struct CUgraphExec_st {
    struct queue queue;
};

struct CUstream_st {
    struct CUstream_st *next;
    int device;
    struct queue queue;
    bool queried; /* since the latest work was added */
    cudaGraph_t capture;
};

static struct CUstream_st default_streams[STANDIN_DEVICES];
static cudaStream_t created_streams;
static thread_local enum cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

static void push(struct queue *queue, bool (*step)(void *), const void *argument, size_t bytes) {
    struct work *work = malloc(sizeof *work + bytes);
    *work = (struct work){.step = step, .bytes = bytes};
    memcpy(work->argument, argument, bytes);
    *(queue->first ? &queue->last->next : &queue->first) = work;
    queue->last = work;
}

static void pop(struct queue *queue) {
    struct work *work = queue->first;
    queue->first = work->next;
    free(work);
}

static void append(struct queue *to, const struct queue *from) {
    for (const struct work *work = from->first; work; work = work->next)
        push(to, work->step, work->argument, work->bytes);
}

static void clear(struct queue *queue) {
    while (queue->first)
        pop(queue);
}

/* CUDA's default streams are the handles 0, 1 and 2. */
static cudaStream_t resolve(cudaStream_t stream) {
    if ((uintptr_t)stream > 2)
        return stream;
    int device = device_in_use();
    default_streams[device].device = device;
    return &default_streams[device];
}

int stream_device(cudaStream_t stream) {
    return resolve(stream)->device;
}

cudaError_t stream_enqueue(cudaStream_t stream, bool (*step)(void *argument), const void *argument,
                           size_t bytes) {
    LOCKED;
    stream = resolve(stream);
    push(stream->capture ? &stream->capture->queue : &stream->queue, step, argument, bytes);
    stream->queried = false;
    return cudaSuccess;
}

/* True once the stream is empty. */
static bool advance(cudaStream_t stream) {
    while (stream->queue.first) {
        memory_expose(stream->device, true);
        bool finished = stream->queue.first->step(stream->queue.first->argument);
        memory_expose(stream->device, false);
        if (!finished)
            return false;
        pop(&stream->queue);
    }
    return true;
}

cudaError_t capture_forbids(void) {
    LOCKED;
    cudaError_t error = cudaSuccess;
    for (cudaStream_t stream = created_streams; stream; stream = stream->next) {
        if (stream->capture && capture_mode != cudaStreamCaptureModeRelaxed) {
            stream->capture->spoiled = true;
            error = cudaErrorStreamCaptureUnsupported;
        }
    }
    return error;
}

static cudaError_t poll_stream(cudaStream_t stream) {
    LOCKED;
    if (stream->capture) {
        stream->capture->spoiled = true;
        return cudaErrorStreamCaptureUnsupported;
    }
    bool done = stream->queried ? advance(stream) : !stream->queue.first;
    stream->queried = true;
    return done ? cudaSuccess : cudaErrorNotReady;
}

static cudaError_t poll_device(cudaStream_t default_stream) {
    LOCKED;
    cudaError_t error = poll_stream(default_stream);
    for (cudaStream_t stream = created_streams; stream; stream = stream->next) {
        cudaError_t own = stream->device == default_stream->device ? poll_stream(stream) : error;
        error = own ? own : error;
    }
    return error;
}

static cudaError_t wait_until(cudaError_t (*poll)(cudaStream_t), cudaStream_t stream) {
    cudaError_t error = capture_forbids();
    if (error)
        return error;
    __atomic_add_fetch(&standin_counts.waits, 1, __ATOMIC_RELAXED);
    for (int tries = 0; (error = poll(stream)) == cudaErrorNotReady; tries++) {
        if (tries > 0)
            usleep(200);
    }
    return error;
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    cudaError_t error = capture_forbids();
    return error ? error : poll_stream(resolve(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return wait_until(poll_stream, resolve(stream));
}

cudaError_t cudaDeviceSynchronize(void) {
    return wait_until(poll_device, resolve(nullptr));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    LOCKED;
    if (flags != cudaStreamNonBlocking)
        return cudaErrorInvalidValue;
    *stream = malloc(sizeof **stream);
    **stream = (struct CUstream_st){.next = created_streams, .device = device_in_use()};
    created_streams = *stream;
    return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    LOCKED;
    advance(stream);
    clear(&stream->queue);
    cudaStream_t *link = &created_streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    free(stream);
    return cudaSuccess;
}

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode) {
    enum cudaStreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return cudaSuccess;
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status) {
    LOCKED;
    *status =
        resolve(stream)->capture ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone;
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    LOCKED;
    if (resolve(stream) != stream || stream->capture || mode != cudaStreamCaptureModeGlobal)
        return cudaErrorStreamCaptureUnsupported;
    stream->capture = calloc(1, sizeof *stream->capture);
    return cudaSuccess;
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    LOCKED;
    *graph = stream->capture;
    stream->capture = nullptr;
    if (!(*graph)->spoiled)
        return cudaSuccess;
    cudaGraphDestroy(*graph);
    *graph = nullptr;
    return cudaErrorStreamCaptureUnsupported;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
    (void)flags;
    *executable = calloc(1, sizeof **executable);
    append(&(*executable)->queue, &graph->queue);
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    LOCKED;
    append(&resolve(stream)->queue, &executable->queue);
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    clear(&graph->queue);
    free(graph);
    return cudaSuccess;
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    clear(&executable->queue);
    free(executable);
    return cudaSuccess;
}
