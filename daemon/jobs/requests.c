#include "daemon/jobs/requests.h"

#include "daemon/cluster/survey.h"
#include "daemon/jobs/gather.h"
#include "daemon/jobs/join.h"
#include "daemon/jobs/lease.h"
#include "daemon/jobs/report.h"
#include "daemon/jobs/state.h"
#include "proto/error.h"

static seedd_status check_role(const struct peer *peer, bool of_rank) {
    if ((peer->rank != nullptr) == of_rank)
        return SEEDD_OK;
    return FAIL(SEEDD_ERROR_PROTOCOL, "this connection %s",
                of_rank ? "has not joined a job" : "is a rank already");
}

/* Success means that the handler answers the peer. */
static seedd_status dispatch(struct peer *peer, const Wire__Request *request,
                             struct frame_extras *extras) {
    switch (request->body_case) {
    case WIRE__REQUEST__BODY_JOIN:
        TRY(check_role(peer, false));
        return join_request(peer, request->join);
    case WIRE__REQUEST__BODY_RESUME:
        TRY(check_role(peer, false));
        return join_resume(peer, request->resume);
    case WIRE__REQUEST__BODY_ATTACH:
        TRY(check_role(peer, true));
        if (extras->descriptor_count != 1)
            return FAIL(SEEDD_ERROR_PROTOCOL, "the page did not come with the request");
        TRY(rank_attach(peer->rank, extras->descriptors));
        peer_succeed(peer);
        return SEEDD_OK;
    case WIRE__REQUEST__BODY_LEAVE:
        TRY(check_role(peer, true));
        rank_disconnect(peer->rank, WIRE__RANK_STATE__RANK_LEFT);
        peer_succeed(peer);
        return SEEDD_OK;
    case WIRE__REQUEST__BODY_GATHER:
        TRY(check_role(peer, true));
        return gather_request(peer->rank, request->gather, extras);
    case WIRE__REQUEST__BODY_PROBE:
        TRY(check_role(peer, true));
        return gather_probe(peer->rank, request->probe);
    case WIRE__REQUEST__BODY_LEASE:
        TRY(check_role(peer, false));
        return lease_request(peer, request->lease);
    case WIRE__REQUEST__BODY_READ_MARKS:
        return state_read_marks(peer, request->read_marks);
    case WIRE__REQUEST__BODY_RAISE_MARKS:
        return state_raise_marks(peer, request->raise_marks);
    case WIRE__REQUEST__BODY_ADOPT:
        return state_adopt_seed(peer, request->adopt);
    case WIRE__REQUEST__BODY_INHERIT:
        return state_inherit(peer, request->inherit);
    case WIRE__REQUEST__BODY_EXPORT_RUN:
        return state_export(peer, request->export_run);
    case WIRE__REQUEST__BODY_FORGET:
        return state_forget(peer, request->forget);
    case WIRE__REQUEST__BODY_STATUS:
        return report_status(peer);
    case WIRE__REQUEST__BODY_JOBS:
        return report_jobs(peer);
    case WIRE__REQUEST__BODY_TRACE:
        return survey_request(peer, request->trace, true);
    case WIRE__REQUEST__BODY_SHOW:
        return survey_request(peer, request->show, false);
    default:
        return FAIL(SEEDD_ERROR_UNSUPPORTED, "seedd " SEEDD_VERSION " does not know this request");
    }
}

void requests_handle(struct peer *peer, const Wire__Request *request, struct frame_extras *extras) {
    seedd_status status = dispatch(peer, request, extras);
    if (status != SEEDD_OK)
        peer_fail(peer, status, seedd_error_message());
}

void requests_on_deadline(struct peer *peer) {
    if (peer->rank->state == WIRE__RANK_STATE__RANK_JOINING)
        join_settle(peer->rank->run, true);
    else if (peer->rank->waiting_in)
        gather_on_deadline(peer->rank->waiting_in);
}

void requests_on_close(struct peer *peer, bool stopping) {
    lease_on_close(peer);
    survey_on_close(peer);
    if (!peer->rank)
        return;
    if (peer->rank->state == WIRE__RANK_STATE__RANK_JOINING)
        join_withdraw(peer->rank);
    else
        rank_disconnect(peer->rank,
                        stopping ? WIRE__RANK_STATE__RANK_UNKNOWN : WIRE__RANK_STATE__RANK_DEAD);
}
