/* A rank's registration with its node's daemon, and all that the ranks agree on through it. When
 * the connection breaks, the next seek or request makes a new one and resumes the run. Lost
 * replies are never asked for again, except a join's, so no request takes effect twice. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "client/job/endpoint.h"
#include "client/job/link.h"
#include "proto/limits.h"

struct session {
    pthread_mutex_t lock;
    pid_t process; /* that joined */
    struct endpoint endpoint;
    struct link link;
    int32_t rank;
    Wire__Reply *joined;
    int page; /* borrowed; -1 until it is attached, and after leaving */
    bool is_replacement;
    uint64_t calls[1 << LIMIT_MESH_AXES]; /* its gathers, for each set of axes */
    uint32_t probed_axes;                 /* of the latest probe */
    double next_start;                    /* before which a seek starts no private daemon */
};

void session_init(struct session *session);

/* Succeeds if the daemon is there, and starts a private one. */
seedd_status session_reach(const struct session *session, const struct wait *wait);
seedd_status session_join(struct session *session, const Wire__Plan *plan, int32_t rank,
                          bool replace, const struct wait *wait);
seedd_status session_attach(struct session *session, int page, const struct wait *wait);

/* These two never wait for the daemon, and leave this thread's error message alone. */
void session_keep_registered(struct session *session);
void session_leave(struct session *session);

void session_release(struct session *session);

/* Refuses a handle that came through fork. */
seedd_status session_check_process(const struct session *session);

/* Whether the rank joined the same daemon. */
bool session_is_local(const struct session *session, int32_t rank);

/* The daemon enforces the wait's deadline. The caller owns the reply and its descriptors. */
seedd_status session_gather(struct session *session, Wire__Gather *gather,
                            const struct frame_extras *part, const struct wait *wait,
                            Wire__Reply **reply, struct frame_extras *received);

/* Reports the answer to the previous probe, if it has come, and sends the next. */
seedd_status session_probe(struct session *session, uint32_t axes);
