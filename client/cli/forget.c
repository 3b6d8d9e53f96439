
#include "client/cli/ask.h"
#include "client/cli/output.h"
#include "proto/error.h"

static seedd_status run(struct invocation *invocation) {
    static const struct option options[] = {{"marks", no_argument, nullptr, 'm'}, COMMON_OPTIONS};
    Wire__Forget forget = WIRE__FORGET__INIT;
    while (invocation_next_option(invocation, options) == 'm')
        forget.marks = true;
    char **arguments;
    TRY(invocation_arguments(invocation, 1, &arguments));
    forget.job = arguments[0];
    Wire__Request request = REQUEST(FORGET, forget, &forget);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_FORGOTTEN, &reply));
    json_t *outcome = json_pack("{so so ss}", "job", output_text(forget.job), "runs_forgotten",
                                output_count(reply->forgotten->runs), "lease_marks",
                                forget.marks ? "forgotten" : "kept");
    if (invocation->json)
        output_print_json(outcome);
    else
        output_print_fields(outcome,
                            (const char *[]){"job", "runs_forgotten", "lease_marks", nullptr});
    json_decref(outcome);
    message_free(reply);
    return SEEDD_OK;
}

const struct command forget_command = {
    "forget", "[--marks] JOB", "Delete the runs and seeds of a job that is not running",
    "  --marks        also delete its lease marks, after which its leases can repeat\n", run};
