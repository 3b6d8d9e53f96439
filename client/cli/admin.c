#include "client/cli/admin.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "client/job/endpoint.h"
#include "proto/error.h"
#include "proto/socket_path.h"

/* A container's user may have no name on the host. */
static seedd_status find_uid(const char *user, uint32_t *uid) {
    unsigned long long number = strtoull(user, nullptr, 10);
    if (*user && !user[strspn(user, "0123456789")] && number < UINT32_MAX) {
        *uid = number;
        return SEEDD_OK;
    }
    const struct passwd *entry = getpwnam(user);
    if (!entry)
        return FAIL(SEEDD_ERROR_ARGUMENT, "there is no user \"%s\"", user);
    *uid = entry->pw_uid;
    return SEEDD_OK;
}

seedd_status admin_ask(const struct invocation *invocation, const Wire__Request *request,
                       Wire__Reply__BodyCase expected, const struct wait *wait,
                       Wire__Reply **reply) {
    Wire__ActAs act_as = WIRE__ACT_AS__INIT;
    TRY(find_uid(invocation->user, &act_as.uid));
    struct endpoint endpoint;
    TRY(endpoint_choose(invocation->socket, &endpoint));
    if (endpoint.kind != ENDPOINT_NAMED)
        endpoint = (struct endpoint){ENDPOINT_SYSTEM, SYSTEM_ADMIN_SOCKET};
    struct link link;
    int fd;
    TRY(endpoint_connect(&endpoint, wait, &fd));
    TRY(link_open(&link, fd, wait));
    TRY(link_send(&link, &(Wire__Request)REQUEST(ACT_AS, act_as, &act_as), nullptr, wait));
    seedd_status status = link_call(&link, request, nullptr, wait, expected, reply);
    link_close(&link);
    return status;
}
