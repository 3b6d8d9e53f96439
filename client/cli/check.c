/* `check` and `diff`: they fetch traces, compare them, and say what was found. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/ask.h"
#include "client/cli/compare/explain.h"
#include "client/cli/describe.h"
#include "client/cli/output.h"
#include "client/cli/runs.h"
#include "proto/error.h"

enum {
    LISTED_FINDINGS = 20
};

struct fetched {
    Wire__Run *record;
    Wire__Trace **traces;
    size_t count;
};

/* Takes the run and the traces out of the reply. */
static seedd_status take_traces(Wire__Traced *traced, struct fetched *into) {
    if (!into->record) {
        into->record = traced->run;
        traced->run = nullptr;
    }
    Wire__Trace **traces =
        reallocarray(into->traces, into->count + traced->n_traces + 1, sizeof(Wire__Trace *));
    if (!traces)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for the run's traces");
    into->traces = traces;
    while (traced->n_traces > 0)
        traces[into->count++] = traced->traces[--traced->n_traces];
    return SEEDD_OK;
}

static seedd_status fetch(const struct invocation *invocation, Wire__Show show,
                          struct fetched *into) {
    Wire__Request request = REQUEST(TRACE, trace, &show);
    for (bool more = true; more;) {
        Wire__Reply *reply;
        TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_TRACED, &reply));
        seedd_status status = take_traces(reply->traced, into);
        more = reply->traced->more;
        show.first_rank = reply->traced->next_rank;
        show.first_part = reply->traced->next_part;
        message_free(reply);
        TRY(status);
        show.number = into->record->number;
    }
    return SEEDD_OK;
}

static json_t *list_findings(const struct findings *findings, const uint64_t *numbers) {
    json_t *list = json_array();
    for (size_t at = 0; at < findings->count && at < LISTED_FINDINGS; at++)
        json_array_append_new(list, explain_finding(&findings->items[at], numbers));
    return list;
}

static void print_findings(const char *title, const json_t *list, size_t count) {
    if (count > 0)
        printf("\n%s:\n", title);
    output_print_table(list, (const char *[]){"step", "draw", "stream", "what", nullptr});
    if (count > json_array_size(list))
        printf("and %zu more streams\n", count - json_array_size(list));
}

struct verdict {
    enum exit_code code;
    const char *name, *words;
};

/* Ranks may be behind each other. Runs agree only if all that both could have was compared. */
static struct verdict judge(const struct comparison *comparison, bool of_runs, bool unread) {
    if (comparison->differences.count > 0)
        return (struct verdict){EXIT_DIFFERENT, "differ",
                                of_runs ? "The runs differ" : "Ranks are out of lockstep"};
    if (comparison->streams == 0 && (of_runs || unread))
        return (struct verdict){EXIT_INCOMPLETE, "incomplete", "No draws could be compared"};
    if (unread || (of_runs && comparison->gaps.count > comparison->unmatched))
        return (struct verdict){EXIT_INCOMPLETE, "incomplete",
                                "No difference was found, but not everything could be compared"};
    if (comparison->unmatched > 0)
        return (struct verdict){EXIT_OK, "agree_where_shared",
                                "The runs agree on the streams that their meshes share"};
    if (comparison->streams == 0)
        return (struct verdict){EXIT_OK, "nothing_shared", "No two ranks have a draw to compare"};
    for (size_t at = 0; at < comparison->gaps.count; at++) {
        if (comparison->gaps.items[at].kind != FINDING_BEHIND)
            return (struct verdict){EXIT_OK, "agree_where_shared",
                                    "No draw differs, but some have nothing to be compared with"};
    }
    return (struct verdict){EXIT_OK, "agree",
                            of_runs ? "The runs agree" : "The ranks are in lockstep"};
}

static void report(struct invocation *invocation, const struct fetched *fetched,
                   const struct traced_run *runs, int count, const struct comparison *comparison) {
    json_t *described = json_array();
    uint64_t numbers[2];
    bool unread = false;
    for (int at = 0; at < count; at++) {
        json_t *run = describe_run(fetched[at].record);
        json_object_set_new(run, "unread",
                            runs[at].unread_count
                                ? describe_ranks(runs[at].unread, runs[at].unread_count)
                                : json_null());
        json_array_append_new(described, run);
        numbers[at] = fetched[at].record->number;
        unread |= runs[at].unread_count > 0;
    }
    struct verdict verdict = judge(comparison, count == 2, unread);
    json_t *differences = list_findings(&comparison->differences, count == 2 ? numbers : nullptr);
    json_t *gaps = list_findings(&comparison->gaps, count == 2 ? numbers : nullptr);
    json_t *all = json_pack(
        "{ss so so so so so so so}", "verdict", verdict.name, "runs", described, "streams_compared",
        output_count(comparison->streams), "draws_agreed", output_count(comparison->draws),
        "difference_count", output_count(comparison->differences.count), "differences", differences,
        "not_compared_count", output_count(comparison->gaps.count), "not_compared", gaps);
    if (invocation->json) {
        output_print_json(all);
    } else {
        printf("%s. Streams compared: %" PRIu64 ". Draws that agree: %" PRIu64 ".\n\n",
               verdict.words, comparison->streams, comparison->draws);
        output_print_table(described, (const char *[]){"run", "job", "state", "mesh", "seed",
                                                       unread ? "unread" : nullptr, nullptr});
        print_findings("First differences", differences, comparison->differences.count);
        print_findings("Not compared from here on", gaps, comparison->gaps.count);
    }
    json_decref(all);
    invocation->exit_code = verdict.code;
}

static seedd_status fetch_and_compare(struct invocation *invocation, const Wire__Show *shows,
                                      int count) {
    struct fetched fetched[2] = {};
    struct traced_run runs[2] = {};
    struct comparison comparison = {};
    seedd_status status = SEEDD_OK;
    for (int at = 0; at < count && status == SEEDD_OK; at++) {
        status = fetch(invocation, shows[at], &fetched[at]);
        if (status != SEEDD_OK)
            break;
        runs[at] = (struct traced_run){.plan = fetched[at].record->plan,
                                       .traces = fetched[at].traces,
                                       .trace_count = fetched[at].count};
        status = courses_build(&runs[at], at);
    }
    if (status == SEEDD_OK && count == 2 && fetched[0].record->number > 0 &&
        fetched[0].record->number == fetched[1].record->number)
        status = FAIL(SEEDD_ERROR_ARGUMENT,
                      "both are run %" PRIu64 "; `seedctl jobs` lists the numbers of others",
                      fetched[0].record->number);
    if (status == SEEDD_OK)
        status = compare_runs(runs, count, &comparison);
    if (status == SEEDD_OK)
        report(invocation, fetched, runs, count, &comparison);
    comparison_release(&comparison);
    for (int at = 0; at < count; at++) {
        courses_release(&runs[at]);
        while (fetched[at].count > 0)
            message_free(fetched[at].traces[--fetched[at].count]);
        free(fetched[at].traces);
        message_free(fetched[at].record);
    }
    return status;
}

static seedd_status check(struct invocation *invocation) {
    Wire__Show show;
    TRY(runs_parse_job(invocation, &show));
    return fetch_and_compare(invocation, &show, 1);
}

static seedd_status diff(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    char **arguments;
    TRY(invocation_arguments(invocation, 2, &arguments));
    Wire__Show shows[] = {WIRE__SHOW__INIT, WIRE__SHOW__INIT};
    for (int at = 0; at < 2; at++) {
        if (!runs_parse_number(arguments[at], &shows[at].number))
            shows[at].name = arguments[at];
    }
    return fetch_and_compare(invocation, shows, 2);
}

const struct command check_command = {
    "check", "[--run NUMBER] JOB", "Find ranks that share a stream and are out of lockstep on it",
    "A rank that is only behind is no fault. It exits with 5 if ranks differ, and with 6\n"
    "if none do but some could not be read.\n\n" RUN_OPTION_HELP,
    check};

const struct command diff_command = {
    "diff", "RUN RUN", "Find the first step and stream where two runs drew differently",
    "A RUN is a number that `seedctl jobs` lists, or a job's name for its latest run.\n"
    "It exits with 5 if they differ, and with 6 if they agree only as far as they could\n"
    "be compared.\n\n",
    diff};
