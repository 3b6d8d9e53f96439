#include "client/cli/ask.h"
#include "client/cli/output.h"
#include "proto/error.h"

static seedd_status run(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    TRY(invocation_arguments(invocation, 0, nullptr));
    Wire__Request request = REQUEST(STATUS, status, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_STATUS, &reply));

    const Wire__Status *status = reply->status;
    json_t *object = json_object();
    json_object_set_new(object, "version", output_text(status->version));
    json_object_set_new(object, "node", output_text(status->node));
    json_object_set_new(object, "pid", json_integer(status->pid));
    json_object_set_new(object, "started", output_time(status->started));
    json_object_set_new(object, "jobs", output_count(status->jobs));
    json_object_set_new(object, "connections", output_count(status->connections));
    json_object_set_new(object, "descriptors", output_count(status->descriptors));
    json_object_set_new(object, "queued_bytes", output_count(status->queued_bytes));
    if (invocation->json)
        output_print_json(object);
    else
        output_print_fields(object, (const char *[]){"version", "node", "pid", "started", "jobs",
                                                     "connections", "descriptors", "queued_bytes",
                                                     nullptr});
    json_decref(object);
    message_free(reply);
    return SEEDD_OK;
}

const struct command status_command = {
    "status", "", "Show whether the daemon answers, and what you hold in it", nullptr, run};
