#include <stdio.h>

#include "client/cli/output.h"
#include "client/cli/runs.h"
#include "proto/error.h"

static void print_section(const json_t *rows, const char *const *keys) {
    if (json_array_size(rows) > 0)
        putchar('\n');
    output_print_table(rows, keys);
}

static void print_tables(const json_t *run) {
    const json_t *ranks = json_object_get(run, "ranks");
    json_t *streams = json_array();
    json_t *faults = json_array();
    json_int_t unlisted = 0;
    for (size_t at = 0; at < json_array_size(ranks); at++) {
        json_t *rank = json_array_get(ranks, at);
        json_t *own = json_object_get(rank, "streams");
        for (size_t stream = 0; stream < json_array_size(own); stream++)
            json_object_set(json_array_get(own, stream), "rank", json_object_get(rank, "rank"));
        json_array_extend(streams, own);
        unlisted += output_integer(rank, "stream_count") - (json_int_t)json_array_size(own);
        if (json_is_string(json_object_get(rank, "fault")))
            json_array_append(faults, rank);
    }
    output_print_fields(run, (const char *[]){"job", "run", "state", "seed", "seed_drawn", "mesh",
                                              "local_size", "launch", "started", "ended",
                                              "not_joined", "failure", nullptr});
    print_section(json_object_get(run, "unheard_nodes"),
                  (const char *[]){"node", "state", "ranks", nullptr});
    print_section(json_object_get(run, "waits"), (const char *[]){"call", "waits_for", nullptr});
    print_section(ranks, (const char *[]){"rank", "node", "state", "pid", "device", "step", "draws",
                                          "mean_rate", "waiting_in", "last_draw", nullptr});
    print_section(faults, (const char *[]){"rank", "fault", nullptr});
    print_section(streams, (const char *[]){"rank", "stream", "varies", "offset", "draws", "digest",
                                            "last_draw", nullptr});
    if (unlisted > 0)
        printf("and %" JSON_INTEGER_FORMAT " more streams\n", unlisted);
    json_decref(streams);
    json_decref(faults);
}

static seedd_status run(struct invocation *invocation) {
    Wire__Show show;
    TRY(runs_parse_job(invocation, &show));
    json_t *shown;
    seedd_status status = runs_fetch(invocation, show, &shown);
    if (status == SEEDD_OK) {
        if (invocation->json)
            output_print_json(shown);
        else
            print_tables(shown);
    }
    json_decref(shown);
    return status;
}

const struct command show_command = {"show", "[--run NUMBER] JOB",
                                     "Show each rank of a job, its streams, and who is waited for",
                                     RUN_OPTION_HELP, run};
