#include "client/cli/ask.h"

#include "client/cli/admin.h"
#include "client/job/endpoint.h"
#include "proto/error.h"

enum {
    PATIENCE_SECONDS = 10
};

seedd_status ask_daemon(const struct invocation *invocation, const Wire__Request *request,
                        Wire__Reply__BodyCase expected, Wire__Reply **reply) {
    struct wait wait = {.deadline = wait_now() + PATIENCE_SECONDS};
    struct endpoint endpoint;
    struct link link;
    int fd;
    if (invocation->user)
        return admin_ask(invocation, request, expected, &wait, reply);
    TRY(endpoint_choose(invocation->socket, &endpoint));
    TRY(endpoint_connect(&endpoint, &wait, &fd));
    TRY(link_open(&link, fd, &wait));
    seedd_status status = link_call(&link, request, NULL, &wait, expected, reply);
    link_close(&link);
    return status;
}
