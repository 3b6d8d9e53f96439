/* An all-gather and a broadcast that the caller lends to a job, so that it can span nodes. */
#ifndef SEEDD_COLLECTIVES_H
#define SEEDD_COLLECTIVES_H

#include <stddef.h>
#include <stdint.h>

#include <seedd/status.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One operation. Exactly the listed ranks make it, with the same sizes; the job's other ranks may
 * be doing anything. Ranks make the operations that they share in the same order. */
typedef struct seedd_collective {
    const int32_t *ranks; /* ascending */
    int32_t count;
    int32_t position; /* of the calling rank in `ranks` */
    double timeout;   /* seconds, above 0, after which the callback is to fail */
    char *cause;      /* where a callback that fails writes why, as a C string */
    size_t cause_size;
} seedd_collective;

/* The callbacks run on the thread that called seedd, move host memory, and have finished with their
 * buffers when they return. They fail with SEEDD_ERROR_TIMEOUT, SEEDD_ERROR_PEER_LOST or whatever
 * fits, and are then not called for that list of ranks again. */
typedef struct seedd_collectives {
    size_t size;  /* sizeof(seedd_collectives) */
    int32_t rank; /* in the job, whose ranks are exactly those that the callbacks reach */
    int32_t world_size;

    /* `all` receives every rank's `bytes` bytes, in the order of `ranks`. */
    seedd_status (*all_gather)(void *context, const seedd_collective *collective, const void *mine,
                               void *all, size_t bytes);

    /* Copies `data` from the rank at position `source` to the others. */
    seedd_status (*broadcast)(void *context, const seedd_collective *collective, int32_t source,
                              void *data, size_t bytes);

    void *context; /* stays valid until the job is closed */
} seedd_collectives;

#ifdef __cplusplus
}
#endif

#endif
