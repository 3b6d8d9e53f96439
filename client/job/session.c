#include "client/job/session.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "client/job/private_daemon.h"
#include "proto/error.h"
#include "proto/text.h"

enum {
    /* The daemon knows who is late, so it gets time to say so after a deadline. */
    VERDICT_SECONDS = 3,
    /* How long a daemon that was there may take to come back. */
    RESTART_SECONDS = 5,
    JOIN_TRIES = 5,
    SECONDS_BETWEEN_STARTS = 5
};

static const struct wait no_wait;
static const Wire__Empty empty = WIRE__EMPTY__INIT;

void session_init(struct session *session) {
    *session = (struct session){
        .lock = PTHREAD_MUTEX_INITIALIZER, .process = getpid(), .link.fd = -1, .page = -1};
}

static struct wait with_verdict_time(const struct wait *wait) {
    struct wait longer = *wait;
    longer.deadline = fmax(wait->deadline, wait_now()) + VERDICT_SECONDS;
    return longer;
}

static seedd_status connect_daemon(const struct session *session, bool may_start,
                                   const struct wait *wait, int *fd) {
    if (may_start && session->endpoint.kind == ENDPOINT_PRIVATE)
        return private_daemon_connect(&session->endpoint, wait, fd);
    return endpoint_connect(&session->endpoint, wait, fd);
}

seedd_status session_reach(const struct session *session, const struct wait *wait) {
    int fd;
    TRY(connect_daemon(session, true, wait, &fd));
    close(fd);
    return SEEDD_OK;
}

/* For a daemon that was there, and may be restarting. */
static seedd_status reconnect(const struct session *session, const struct wait *wait, int *fd) {
    double last_try = fmin(wait_now() + RESTART_SECONDS, wait->deadline - VERDICT_SECONDS);
    seedd_status status;
    while ((status = connect_daemon(session, true, wait, fd)) == SEEDD_ERROR_DAEMON &&
           session->endpoint.kind != ENDPOINT_PRIVATE && wait_now() < last_try)
        TRY(wait_pause(wait));
    return status;
}

seedd_status session_join(struct session *session, const Wire__Plan *plan, int32_t rank,
                          bool replace, const struct wait *wait) {
    Wire__Join join = WIRE__JOIN__INIT;
    join.plan = (Wire__Plan *)plan;
    join.rank = session->rank = rank;
    join.replace = session->is_replacement = replace;
    if (getentropy(&join.ticket, sizeof join.ticket) != 0)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot draw a ticket for the join: %s", strerror(errno));
    Wire__Request request = REQUEST(JOIN, join, &join);
    struct wait longer = with_verdict_time(wait);
    int fd;
    TRY(connect_daemon(session, true, &longer, &fd));
    /* A private daemon may be exiting for idleness just as it is reached. */
    for (int tries = 1;; tries++) {
        join.again = tries > 1;
        join.timeout_ms = wait_milliseconds_until(wait->deadline);
        seedd_status status = link_open(&session->link, fd, &longer);
        if (status == SEEDD_OK)
            status = link_call(&session->link, &request, nullptr, &longer, WIRE__REPLY__BODY_JOINED,
                               &session->joined);
        if (status != SEEDD_ERROR_DAEMON || tries == JOIN_TRIES)
            return status;
        TRY(reconnect(session, &longer, &fd));
    }
}

seedd_status session_attach(struct session *session, int page, const struct wait *wait) {
    Wire__Request request = REQUEST(ATTACH, attach, (Wire__Empty *)&empty);
    struct frame_extras extras = {.descriptors = {page}, .descriptor_count = 1};
    struct wait longer = with_verdict_time(wait);
    Wire__Reply *reply;
    pthread_mutex_lock(&session->lock);
    seedd_status status =
        link_call(&session->link, &request, &extras, &longer, WIRE__REPLY__BODY__NOT_SET, &reply);
    message_free(reply);
    /* The rank has its seed, so it can run without the daemon. */
    if (status == SEEDD_ERROR_DAEMON || status == SEEDD_ERROR_TIMEOUT)
        status = SEEDD_OK;
    if (status == SEEDD_OK)
        session->page = page;
    pthread_mutex_unlock(&session->lock);
    return status;
}

static seedd_status resume_on(struct session *session, int fd, const struct wait *wait) {
    TRY(link_open(&session->link, fd, wait));
    Wire__Resume resume = WIRE__RESUME__INIT;
    resume.run_key = session->joined->joined->run_key;
    resume.rank = session->rank;
    Wire__Request request = REQUEST(RESUME, resume, &resume);
    TRY(link_send(&session->link, &request, nullptr, wait));
    request = (Wire__Request)REQUEST(ATTACH, attach, (Wire__Empty *)&empty);
    struct frame_extras extras = {.descriptors = {session->page}, .descriptor_count = 1};
    return link_send(&session->link, &request, &extras, wait);
}

/* Skips replies that nobody waits for, and closes a link that is of no more use. */
static bool is_connected(struct session *session) {
    Wire__Reply *reply = nullptr;
    do {
        message_free(reply);
        if (session->link.fd < 0 || link_poll(&session->link, &reply) != SEEDD_OK) {
            link_close(&session->link);
            return false;
        }
    } while (reply);
    return true;
}

static bool register_at_once(struct session *session, bool may_start) {
    if (is_connected(session))
        return true;
    may_start = may_start && wait_now() >= session->next_start;
    if (may_start)
        session->next_start = wait_now() + SECONDS_BETWEEN_STARTS;
    int fd;
    return connect_daemon(session, may_start, &no_wait, &fd) == SEEDD_OK &&
           resume_on(session, fd, &no_wait) == SEEDD_OK;
}

static void keep_message(char kept[static LIMIT_MESSAGE_BYTES]) {
    memcpy(kept, seedd_error_message(), strlen(seedd_error_message()) + 1);
}

void session_keep_registered(struct session *session) {
    /* A thread that holds the lock is talking to the daemon already. */
    if (pthread_mutex_trylock(&session->lock) != 0)
        return;
    char message[LIMIT_MESSAGE_BYTES];
    keep_message(message);
    if (session->page >= 0)
        register_at_once(session, true);
    pthread_mutex_unlock(&session->lock);
    if (strcmp(message, seedd_error_message()) != 0)
        error_set_message("%s", message);
}

void session_leave(struct session *session) {
    if (getpid() != session->process)
        return;
    char message[LIMIT_MESSAGE_BYTES];
    keep_message(message);
    Wire__Request request = REQUEST(LEAVE, leave, (Wire__Empty *)&empty);
    pthread_mutex_lock(&session->lock);
    if (session->page >= 0 && register_at_once(session, false))
        link_send(&session->link, &request, nullptr, &no_wait);
    link_close(&session->link);
    session->page = -1;
    pthread_mutex_unlock(&session->lock);
    error_set_message("%s", message);
}

void session_release(struct session *session) {
    link_abandon(&session->link);
    message_free(session->joined);
}

seedd_status session_check_process(const struct session *session) {
    if (getpid() == session->process)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_FORKED,
                "this job handle came through fork: only process %d is rank %d, and can take part "
                "in collective calls",
                session->process, session->rank);
}

static int compare_ranks(const void *left, const void *right) {
    return *(const int32_t *)left - *(const int32_t *)right;
}

bool session_is_local(const struct session *session, int32_t rank) {
    const Wire__Joined *joined = session->joined->joined;
    return joined->n_local_ranks == 0 ||
           bsearch(&rank, joined->local_ranks, joined->n_local_ranks, sizeof rank, compare_ranks);
}

static seedd_status gather_locked(struct session *session, Wire__Gather *gather,
                                  const struct frame_extras *part, const struct wait *wait,
                                  Wire__Reply **reply) {
    struct wait longer = with_verdict_time(wait);
    if (!is_connected(session)) {
        int fd;
        TRY(reconnect(session, &longer, &fd));
        TRY(resume_on(session, fd, &longer));
    }
    gather->timeout_ms = wait_milliseconds_until(wait->deadline);
    Wire__Request request = REQUEST(GATHER, gather, gather);
    return link_call(&session->link, &request, part, &longer, WIRE__REPLY__BODY_GATHERED, reply);
}

seedd_status session_gather(struct session *session, Wire__Gather *gather,
                            const struct frame_extras *part, const struct wait *wait,
                            Wire__Reply **reply, struct frame_extras *received) {
    pthread_mutex_lock(&session->lock);
    gather->serial = session->is_replacement ? 0 : ++session->calls[gather->axes];
    seedd_status status = gather_locked(session, gather, part, wait, reply);
    if (status == SEEDD_OK) {
        *received = session->link.reader.extras;
        session->link.reader.extras.descriptor_count = 0;
    }
    pthread_mutex_unlock(&session->lock);
    return status;
}

static seedd_status probe_locked(struct session *session, uint32_t axes) {
    struct link *link = &session->link;
    Wire__Reply *reply = nullptr;
    if (link->fd >= 0 && link_poll(link, &reply) != SEEDD_OK)
        link_close(link);
    seedd_status status = SEEDD_OK;
    if (reply && reply->body_case == WIRE__REPLY__BODY_PROBED && *reply->probed->loss &&
        session->probed_axes == axes)
        status = FAIL(SEEDD_ERROR_PEER_LOST, "%s", reply->probed->loss);
    message_free(reply);
    TRY(status);

    /* Without a daemon nothing is known, and the caller's deadline still holds. */
    if (link->fd < 0)
        register_at_once(session, true);
    if (link->fd >= 0 && link->unanswered == 0) {
        Wire__Probe probe = WIRE__PROBE__INIT;
        probe.axes = session->probed_axes = axes;
        Wire__Request request = REQUEST(PROBE, probe, &probe);
        link_send(link, &request, nullptr, &no_wait);
    }
    return SEEDD_OK;
}

seedd_status session_probe(struct session *session, uint32_t axes) {
    if (pthread_mutex_trylock(&session->lock) != 0)
        return SEEDD_OK;
    seedd_status status = probe_locked(session, axes);
    pthread_mutex_unlock(&session->lock);
    return status;
}
