#include "daemon/jobs/errand.h"

#include <stdlib.h>
#include <string.h>

#include "proto/error.h"
#include "proto/message.h"

static void on_done(struct mark_call *call, seedd_status status) {
    struct errand *errand = (struct errand *)call;
    if (errand->peer)
        errand->peer->errand = nullptr;
    if (status == SEEDD_OK)
        status = errand->finish(errand);
    if (status != SEEDD_OK && errand->peer)
        peer_fail(errand->peer, status, seedd_error_message());
    message_free(call->marks);
    message_free(errand->message);
    free(errand);
}

seedd_status errand_start(struct peer *peer, void (*operation)(struct mark_call *call),
                          const struct mark_call *call, void *message,
                          seedd_status (*finish)(struct errand *errand)) {
    size_t job_size = strlen(call->job) + 1;
    struct errand *errand = malloc(sizeof *errand + job_size);
    if (!errand) {
        message_free(call->marks);
        message_free(message);
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for the request");
    }
    *errand = (struct errand){*call, peer, message, finish};
    errand->call.job = memcpy(errand->job, call->job, job_size);
    errand->call.uid = peer->user->uid;
    errand->call.done = on_done;
    peer->errand = errand;
    operation(&errand->call);
    return SEEDD_OK;
}

void errand_reply(const struct errand *errand, const Wire__Reply *reply) {
    if (errand->peer)
        peer_reply(errand->peer, reply, nullptr);
}

void errand_on_close(struct peer *peer) {
    if (peer->errand)
        peer->errand->peer = nullptr;
}
