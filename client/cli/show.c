#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/ask.h"
#include "client/cli/describe.h"
#include "client/cli/output.h"
#include "proto/error.h"

static void add_piece(json_t *run, const Wire__Shown *shown) {
    for (size_t at = 0; at < shown->n_ranks; at++)
        json_array_append_new(json_object_get(run, "ranks"),
                              describe_rank(shown->ranks[at], shown->run->plan));
    for (size_t at = 0; at < shown->n_waits; at++) {
        const Wire__Wait *wait = shown->waits[at];
        json_array_append_new(json_object_get(run, "waits"),
                              json_pack("{so so}", "call", output_text(wait->purpose), "waits_for",
                                        describe_ranks(wait->missing, wait->n_missing)));
    }
}

static seedd_status fetch(const struct invocation *invocation, Wire__Show *show, json_t **run) {
    Wire__Request request = REQUEST(SHOW, show, show);
    do {
        Wire__Reply *reply;
        TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_SHOWN, &reply));
        if (!*run) {
            *run = describe_run(reply->shown->run);
            json_object_set_new(*run, "ranks", json_array());
            json_object_set_new(*run, "waits", json_array());
            show->number = reply->shown->run->number;
        }
        add_piece(*run, reply->shown);
        show->first_rank = reply->shown->next_rank;
        message_free(reply);
    } while (show->first_rank > 0);
    return SEEDD_OK;
}

static json_int_t integer(const json_t *object, const char *key) {
    return json_integer_value(json_object_get(object, key));
}

/* Of a job that spans nodes, only the launcher knows which ranks belong here. */
static json_t *find_missing(const json_t *run) {
    const json_t *ranks = json_object_get(run, "ranks");
    json_int_t world_size = integer(run, "world_size");
    if (integer(run, "local_size") < world_size)
        return json_null();
    int32_t *missing = calloc(world_size, sizeof *missing);
    size_t count = 0;
    size_t next = 0;
    for (int32_t rank = 0; missing && rank < world_size; rank++) {
        if (next < json_array_size(ranks) && integer(json_array_get(ranks, next), "rank") == rank)
            next++;
        else
            missing[count++] = rank;
    }
    json_t *described = count ? describe_ranks(missing, count) : json_null();
    free(missing);
    return described;
}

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
        unlisted += integer(rank, "stream_count") - (json_int_t)json_array_size(own);
        if (json_is_string(json_object_get(rank, "fault")))
            json_array_append(faults, rank);
    }
    output_print_fields(run, (const char *[]){"job", "run", "state", "seed", "seed_drawn", "mesh",
                                              "local_size", "launch", "started", "ended",
                                              "not_joined", "failure", NULL});
    print_section(json_object_get(run, "waits"), (const char *[]){"call", "waits_for", NULL});
    print_section(ranks, (const char *[]){"rank", "state", "pid", "device", "step", "draws",
                                          "waiting_in", "last_draw", NULL});
    print_section(faults, (const char *[]){"rank", "fault", NULL});
    print_section(streams, (const char *[]){"rank", "stream", "varies", "offset", "draws", "digest",
                                            "last_draw", NULL});
    if (unlisted > 0)
        printf("and %" JSON_INTEGER_FORMAT " more streams\n", unlisted);
    json_decref(streams);
    json_decref(faults);
}

static seedd_status run(struct invocation *invocation) {
    static const struct option options[] = {{"run", required_argument, NULL, 'r'}, COMMON_OPTIONS};
    Wire__Show show = WIRE__SHOW__INIT;
    while (invocation_next_option(invocation, options) == 'r') {
        char *end;
        errno = 0;
        show.number = strtoull(optarg, &end, 10);
        if (*optarg < '1' || *optarg > '9' || *end || errno)
            return FAIL(SEEDD_ERROR_ARGUMENT, "--run is \"%s\", not a run's number", optarg);
    }
    char **arguments;
    TRY(invocation_arguments(invocation, 1, &arguments));
    show.name = arguments[0];

    json_t *shown = NULL;
    seedd_status status = fetch(invocation, &show, &shown);
    if (status == SEEDD_OK) {
        json_object_set_new(shown, "not_joined", find_missing(shown));
        if (invocation->json)
            output_print_json(shown);
        else
            print_tables(shown);
    }
    json_decref(shown);
    return status;
}

const struct command show_command = {
    "show", "[--run NUMBER] JOB", "Show each rank of a job, its streams, and who is waited for",
    "  --run NUMBER   a run that `seedctl jobs` lists (default: the job's latest)\n", run};
