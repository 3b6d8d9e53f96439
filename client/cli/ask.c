#include "client/cli/ask.h"

#include <stdio.h>
#include <unistd.h>

#include "client/cli/admin.h"
#include "client/job/private_daemon.h"
#include "proto/error.h"
#include "proto/private_folder.h"

enum {
    PATIENCE_SECONDS = 10
};

/* A private daemon exits when idle, but its history stays of interest. */
static bool has_private_history(const struct endpoint *endpoint) {
    char path[sizeof endpoint->path + sizeof DATABASE_NAME];
    snprintf(path, sizeof path, "%s/" DATABASE_NAME, endpoint->path);
    return endpoint->kind == ENDPOINT_PRIVATE && access(path, F_OK) == 0;
}

seedd_status ask_daemon(const struct invocation *invocation, const Wire__Request *request,
                        Wire__Reply__BodyCase expected, Wire__Reply **reply) {
    struct wait wait = {.deadline = wait_now() + PATIENCE_SECONDS};
    struct endpoint endpoint;
    struct link link;
    int fd;
    if (invocation->user)
        return admin_ask(invocation, request, expected, &wait, reply);
    TRY(endpoint_choose(invocation->socket, &endpoint));
    if (request->body_case != WIRE__REQUEST__BODY_STATUS && has_private_history(&endpoint))
        TRY(private_daemon_connect(&endpoint, &wait, &fd));
    else
        TRY(endpoint_connect(&endpoint, &wait, &fd));
    TRY(link_open(&link, fd, &wait));
    seedd_status status = link_call(&link, request, nullptr, &wait, expected, reply);
    link_close(&link);
    return status;
}
