#include <stdio.h>

#include "client/cli/ask.h"
#include "client/cli/describe.h"
#include "client/cli/output.h"
#include "proto/error.h"

static seedd_status run(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    TRY(invocation_arguments(invocation, 0, nullptr));
    Wire__Request request = REQUEST(JOBS, jobs, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_JOBS, &reply));

    json_t *runs = json_array();
    for (size_t at = 0; at < reply->jobs->n_runs; at++)
        json_array_append_new(runs, describe_run(reply->jobs->runs[at]));
    if (invocation->json)
        output_print_json(runs);
    else if (json_array_size(runs) == 0)
        puts("You have no jobs on this node.");
    else
        output_print_table(runs, (const char *[]){"run", "job", "state", "present", "mesh", "seed",
                                                  "started", nullptr});
    json_decref(runs);
    message_free(reply);
    return SEEDD_OK;
}

const struct command jobs_command = {"jobs", "", "List the runs of your jobs, newest first",
                                     nullptr, run};
