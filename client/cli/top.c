#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "client/cli/output.h"
#include "client/cli/runs.h"
#include "proto/error.h"

#define CLEAR_AND_STOP_WRAPPING "\033[H\033[2J\033[?7l"
#define WRAP_AGAIN "\033[?7h"
#define SHORTEST_INTERVAL 0.01
#define LONGEST_INTERVAL 86400.0

struct settings {
    double interval;
    uint64_t frames;
    Wire__Show job; /* without a name: all that are active */
    bool on_screen;
};

static seedd_status parse(struct invocation *invocation, struct settings *settings) {
    static const struct option options[] = {{"interval", required_argument, nullptr, 'i'},
                                            {"count", required_argument, nullptr, 'n'},
                                            COMMON_OPTIONS};
    *settings = (struct settings){.interval = 1, .job = WIRE__SHOW__INIT};
    for (int option; (option = invocation_next_option(invocation, options)) != -1;) {
        char *end = "";
        if (option == 'n' && !runs_parse_number(optarg, &settings->frames))
            return FAIL(SEEDD_ERROR_ARGUMENT, "--count is \"%s\", not a number above 0", optarg);
        if (option == 'i')
            settings->interval = strtod(optarg, &end);
        if (*end ||
            !(settings->interval >= SHORTEST_INTERVAL && settings->interval <= LONGEST_INTERVAL))
            return FAIL(SEEDD_ERROR_ARGUMENT, "--interval is \"%s\", not %g to %g seconds", optarg,
                        SHORTEST_INTERVAL, LONGEST_INTERVAL);
    }
    char **arguments;
    bool has_job = optind < invocation->count;
    TRY(invocation_arguments(invocation, has_job, &arguments));
    settings->job.name = has_job ? arguments[0] : nullptr;
    settings->job.brief = true;
    settings->on_screen = isatty(STDOUT_FILENO) && !invocation->json;
    if (settings->frames == 0)
        settings->frames = settings->on_screen ? UINT64_MAX : 1;
    return SEEDD_OK;
}

static seedd_status sample(const struct invocation *invocation, const struct settings *settings,
                           json_t *runs) {
    if (!settings->job.name)
        return runs_fetch_active(invocation, runs, nullptr);
    json_t *run;
    seedd_status status = runs_fetch(invocation, settings->job, &run);
    json_array_append_new(runs, run);
    return status;
}

static double growth(const json_t *now, const json_t *before, const char *key) {
    return (double)output_integer(now, key) - (double)output_integer(before, key);
}

/* `earlier` has the ranks of the previous sample, and gets those of this one. */
static void add_rates(const json_t *runs, json_t **earlier) {
    json_t *seen = json_object();
    for (size_t index = 0; index < json_array_size(runs); index++) {
        const json_t *run = json_array_get(runs, index);
        const json_t *ranks = json_object_get(run, "ranks");
        for (size_t at = 0; at < json_array_size(ranks); at++) {
            json_t *rank = json_array_get(ranks, at);
            char key[96];
            snprintf(key, sizeof key, "%lld %lld %lld", output_integer(run, "run"),
                     output_integer(rank, "rank"), output_integer(rank, "pid"));
            const json_t *before = json_object_get(*earlier, key);
            double seconds = before ? growth(rank, before, "read_at_ms") / 1000 : 0;
            json_object_set_new(rank, "rate", output_rate(growth(rank, before, "draws"), seconds));
            json_object_set_new(rank, "step_rate",
                                output_rate(growth(rank, before, "step"), seconds));
            json_object_del(rank, "streams");
            if (output_integer(rank, "read_at_ms") > 0)
                json_object_set(seen, key, rank);
        }
    }
    json_decref(*earlier);
    *earlier = seen;
}

static void add_row(json_t *rows, const json_t *run, json_t *row) {
    json_object_set(row, "run", json_object_get(run, "run"));
    json_object_set(row, "job", json_object_get(run, "job"));
    json_array_append_new(rows, row);
}

static void print_frame(const json_t *runs, size_t lines) {
    json_t *waits = json_array();
    json_t *ranks = json_array();
    for (size_t index = 0; index < json_array_size(runs); index++) {
        const json_t *run = json_array_get(runs, index);
        json_t *missing = json_object_get(run, "not_joined");
        if (json_is_object(missing))
            add_row(waits, run, json_pack("{ss sO}", "call", "join", "waits_for", missing));
        const json_t *own = json_object_get(run, "waits");
        for (size_t at = 0; at < json_array_size(own); at++)
            add_row(waits, run, json_copy(json_array_get(own, at)));
        own = json_object_get(run, "ranks");
        for (size_t at = 0; at < json_array_size(own); at++)
            add_row(ranks, run, json_copy(json_array_get(own, at)));
    }
    size_t hidden = 0;
    /* Two headings, a gap, the count of the hidden, and the cursor's line. */
    for (;
         json_array_size(ranks) > 1 && json_array_size(ranks) + json_array_size(waits) + 5 > lines;
         hidden++)
        json_array_remove(ranks, json_array_size(ranks) - 1);

    if (json_array_size(runs) == 0)
        puts("None of your jobs is running on this node.");
    output_print_table(waits, (const char *[]){"run", "job", "call", "waits_for", nullptr});
    if (json_array_size(waits) > 0)
        putchar('\n');
    output_print_table(ranks, (const char *[]){"run", "job", "rank", "state", "pid", "device",
                                               "step", "step_rate", "draws", "rate", "stream_count",
                                               "waiting_in", "last_draw", nullptr});
    if (hidden > 0)
        printf("and %zu more ranks\n", hidden);
    json_decref(waits);
    json_decref(ranks);
}

static void show_frame(const struct invocation *invocation, const struct settings *settings,
                       const json_t *runs, bool first) {
    struct winsize screen = {};
    if (invocation->json) {
        output_print_json_line(runs);
    } else if (settings->on_screen) {
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
        fputs(CLEAR_AND_STOP_WRAPPING, stdout);
        print_frame(runs, screen.ws_row ? screen.ws_row : SIZE_MAX);
        fputs(WRAP_AGAIN, stdout);
    } else {
        fputs(first ? "" : "\n", stdout);
        print_frame(runs, SIZE_MAX);
    }
}

static seedd_status run(struct invocation *invocation) {
    struct settings settings;
    TRY(parse(invocation, &settings));
    /* A frame goes out whole, so that an interrupt does not leave the terminal unwrapped. */
    static char buffer[64 << 10];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    json_t *earlier = nullptr;
    seedd_status status;
    /* Rates need two samples, so a pipe does not get the first. */
    for (uint64_t shown = 0;;) {
        json_t *runs = json_array();
        bool has_rates = earlier != nullptr;
        status = sample(invocation, &settings, runs);
        add_rates(runs, &earlier);
        if (status == SEEDD_OK && (has_rates || settings.on_screen))
            show_frame(invocation, &settings, runs, shown == 0);
        json_decref(runs);
        shown += has_rates;
        if (status != SEEDD_OK || shown == settings.frames || fflush(stdout) != 0)
            break;
        time_t whole = (time_t)settings.interval;
        nanosleep(&(struct timespec){whole, (long)((settings.interval - (double)whole) * 1e9)},
                  nullptr);
    }
    json_decref(earlier);
    return status;
}

const struct command top_command = {
    "top", "[--interval SECONDS] [--count N] [JOB]", "Watch the ranks of your running jobs",
    "Rates are draws and steps a second. With --json each frame is one line.\n\n"
    "  --interval SECONDS  between frames (default: 1)\n"
    "  --count N      frames to print (default: no end on a terminal, else 1)\n",
    run};
