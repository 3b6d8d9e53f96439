#include "client/cli/runs.h"

#include <errno.h>
#include <stdlib.h>

#include "client/cli/ask.h"
#include "client/cli/describe.h"
#include "client/cli/output.h"
#include "proto/error.h"

bool runs_parse_number(const char *word, uint64_t *number) {
    char *end;
    errno = 0;
    uint64_t value = strtoull(word, &end, 10);
    if (*word < '1' || *word > '9' || *end || errno)
        return false;
    *number = value;
    return true;
}

seedd_status runs_parse_job(struct invocation *invocation, Wire__Show *show) {
    static const struct option options[] = {{"run", required_argument, nullptr, 'r'},
                                            COMMON_OPTIONS};
    wire__show__init(show);
    while (invocation_next_option(invocation, options) == 'r') {
        if (!runs_parse_number(optarg, &show->number))
            return FAIL(SEEDD_ERROR_ARGUMENT, "--run is \"%s\", not a run's number", optarg);
    }
    char **arguments;
    TRY(invocation_arguments(invocation, 1, &arguments));
    show->name = arguments[0];
    return SEEDD_OK;
}

static void add_piece(json_t *run, const Wire__Shown *shown) {
    for (size_t at = 0; at < shown->n_ranks; at++)
        json_array_append_new(json_object_get(run, "ranks"),
                              describe_rank(shown->ranks[at], shown->run));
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

/* Of a job that spans nodes, only the launcher knows which ranks belong here. */
static json_t *find_missing(const json_t *run) {
    const json_t *ranks = json_object_get(run, "ranks");
    json_int_t world_size = output_integer(run, "world_size");
    if (output_integer(run, "local_size") < world_size)
        return json_null();
    int32_t *missing = calloc(world_size, sizeof *missing);
    size_t count = 0;
    size_t next = 0;
    for (int32_t rank = 0; missing && rank < world_size; rank++) {
        if (next < json_array_size(ranks) &&
            output_integer(json_array_get(ranks, next), "rank") == rank)
            next++;
        else
            missing[count++] = rank;
    }
    json_t *described = count ? describe_ranks(missing, count) : json_null();
    free(missing);
    return described;
}

seedd_status runs_fetch(const struct invocation *invocation, Wire__Show show, json_t **run) {
    *run = nullptr;
    TRY(fetch(invocation, &show, run));
    json_object_set_new(*run, "not_joined", find_missing(*run));
    return SEEDD_OK;
}

static seedd_status add_if_active(const struct invocation *invocation, const Wire__Run *record,
                                  json_t *active) {
    if (record->state != WIRE__RUN_STATE__RUN_JOINING &&
        record->state != WIRE__RUN_STATE__RUN_RUNNING)
        return SEEDD_OK;
    Wire__Show show = WIRE__SHOW__INIT;
    show.name = record->plan->name;
    show.number = record->number;
    show.brief = true;
    /* Every node is asked for these, and often. */
    show.only_here = true;
    json_t *run;
    seedd_status status = runs_fetch(invocation, show, &run);
    if (status == SEEDD_OK)
        json_array_append(active, run);
    json_decref(run);
    /* It may have gone since it was listed. */
    return status == SEEDD_ERROR_NOT_FOUND ? SEEDD_OK : status;
}

seedd_status runs_fetch_active(const struct invocation *invocation, json_t *active, json_t *all) {
    Wire__Request request = REQUEST(JOBS, jobs, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_JOBS, &reply));
    seedd_status status = SEEDD_OK;
    for (size_t at = 0; at < reply->jobs->n_runs && status == SEEDD_OK; at++) {
        if (all)
            json_array_append_new(all, describe_run(reply->jobs->runs[at]));
        status = add_if_active(invocation, reply->jobs->runs[at], active);
    }
    message_free(reply);
    return status;
}
