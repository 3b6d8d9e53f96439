/* Prometheus's text format. Seeds stay out of it, since metrics are usually shown to everyone. */
#include <stdio.h>
#include <string.h>

#include "client/cli/ask.h"
#include "client/cli/output.h"
#include "client/cli/runs.h"
#include "proto/error.h"
#include "proto/text.h"

/* Returns its list of samples. */
static json_t *add_family(json_t *families, const char *name, const char *help) {
    json_t *samples = json_array();
    json_array_append_new(families, json_pack("{ss+ ss ss so}", "name", "seedd_", name, "type",
                                              strstr(name, "_total") ? "counter" : "gauge", "help",
                                              help, "samples", samples));
    return samples;
}

/* Takes over `labels`. */
static void add_sample(json_t *samples, json_t *labels, json_int_t value) {
    json_array_append_new(samples, json_pack("{so sI}", "labels", labels, "value", value));
}

static void add_status(json_t *families, const Wire__Status *status) {
    add_sample(add_family(families, "info", "The daemon's version and node."),
               json_pack("{so so}", "version", output_text(status->version), "node",
                         output_text(status->node)),
               1);
    add_sample(add_family(families, "start_time_seconds", "When the daemon started."),
               json_object(), status->started);
    add_sample(add_family(families, "connections", "The user's connections."), json_object(),
               (json_int_t)status->connections);
    add_sample(add_family(families, "descriptors", "The user's open files in the daemon."),
               json_object(), (json_int_t)status->descriptors);
    add_sample(add_family(families, "queued_bytes", "The user's requests and replies in transit."),
               json_object(), (json_int_t)status->queued_bytes);
}

static bool is_in_state(const json_t *object, const char *state) {
    return strcmp(json_string_value(json_object_get(object, "state")), state) == 0;
}

static void add_run_counts(json_t *families, const json_t *runs) {
    static const char *const states[] = {"joining", "running", "ended",
                                         "aborted", "failed",  "unknown"};
    json_t *samples = add_family(families, "runs", "The user's runs, in memory and in history.");
    for (size_t state = 0; state < sizeof states / sizeof *states; state++) {
        json_int_t count = 0;
        for (size_t at = 0; at < json_array_size(runs); at++)
            count += is_in_state(json_array_get(runs, at), states[state]);
        add_sample(samples, json_pack("{ss}", "state", states[state]), count);
    }
}

/* Prometheus keeps the label "job" for itself. */
static json_t *labels_of(const json_t *run, const json_t *rank) {
    return json_pack("{sO so so*}", "job_name", json_object_get(run, "job"), "run",
                     json_sprintf("%lld", output_integer(run, "run")), "rank",
                     rank ? json_sprintf("%lld", output_integer(rank, "rank")) : nullptr);
}

static void add_active(json_t *families, const json_t *runs) {
    json_t *world = add_family(families, "run_world_size", "Ranks of the run, on all nodes.");
    json_t *up = add_family(families, "rank_up", "Whether the rank is running.");
    json_t *waiting = add_family(families, "rank_waiting", "Whether it is in a collective call.");
    json_t *damaged = add_family(families, "rank_page_damaged", "Whether its page is unreadable.");
    json_t *step = add_family(families, "rank_step", "The step of its latest seek or new draw.");
    json_t *draws = add_family(families, "rank_draws_total", "Its draws.");
    json_t *streams = add_family(families, "rank_streams", "The streams that it has opened.");
    for (size_t index = 0; index < json_array_size(runs); index++) {
        const json_t *run = json_array_get(runs, index);
        const json_t *ranks = json_object_get(run, "ranks");
        /* One that is joining has no number to tell it from others. */
        if (!is_in_state(run, "running"))
            continue;
        add_sample(world, labels_of(run, nullptr), output_integer(run, "world_size"));
        for (size_t at = 0; at < json_array_size(ranks); at++) {
            const json_t *rank = json_array_get(ranks, at);
            bool running = is_in_state(rank, "running");
            add_sample(up, labels_of(run, rank), running);
            add_sample(waiting, labels_of(run, rank),
                       running && json_is_string(json_object_get(rank, "waiting_in")));
            add_sample(damaged, labels_of(run, rank),
                       json_is_string(json_object_get(rank, "fault")));
            if (!json_is_integer(json_object_get(rank, "draws")))
                continue;
            add_sample(step, labels_of(run, rank), output_integer(rank, "step"));
            add_sample(draws, labels_of(run, rank), output_integer(rank, "draws"));
            add_sample(streams, labels_of(run, rank), output_integer(rank, "stream_count"));
        }
    }
}

/* The format has no escape for control characters, so the value is the one that tables show. */
static void print_label(const char *name, const json_t *value) {
    struct text shown = {};
    text_append_escaped(&shown, json_is_string(value) ? json_string_value(value) : "");
    printf("%s=\"", name);
    for (const char *at = shown.bytes; *at; at++)
        printf("%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    putchar('"');
}

static void print_family(const json_t *family) {
    const char *name, *type, *help;
    json_t *samples;
    json_unpack((json_t *)family, "{ss ss ss so}", "name", &name, "type", &type, "help", &help,
                "samples", &samples);
    printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    for (size_t at = 0; at < json_array_size(samples); at++) {
        json_t *sample = json_array_get(samples, at);
        json_t *labels = json_object_get(sample, "labels");
        const char *label;
        json_t *value;
        char separator = '{';
        fputs(name, stdout);
        json_object_foreach(labels, label, value) {
            putchar(separator);
            print_label(label, value);
            separator = ',';
        }
        printf("%s %lld\n", json_object_size(labels) ? "}" : "", output_integer(sample, "value"));
    }
}

static seedd_status run(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    TRY(invocation_arguments(invocation, 0, nullptr));
    Wire__Request request = REQUEST(STATUS, status, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_STATUS, &reply));
    json_t *families = json_array(), *active = json_array(), *all = json_array();
    add_status(families, reply->status);
    seedd_status status = runs_fetch_active(invocation, active, all);
    add_run_counts(families, all);
    add_active(families, active);
    if (status == SEEDD_OK && invocation->json)
        output_print_json(families);
    for (size_t at = 0; status == SEEDD_OK && !invocation->json && at < json_array_size(families);
         at++)
        print_family(json_array_get(families, at));
    json_decref(families);
    json_decref(active);
    json_decref(all);
    message_free(reply);
    return status;
}

const struct command metrics_command = {
    "metrics", "", "Print the daemon's and your ranks' figures for Prometheus", nullptr, run};
