#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/cli/ask.h"
#include "client/cli/draw_file.h"
#include "client/cli/output.h"
#include "client/cli/runs.h"
#include "proto/error.h"

static seedd_status write_json(const char *job, const Wire__Exported *exported, FILE *file) {
    static const char digits[] = "0123456789abcdef";
    char *hex = calloc(exported->state.len + 1, 2);
    for (size_t at = 0; hex && at < exported->state.len; at++) {
        hex[2 * at] = digits[exported->state.data[at] >> 4];
        hex[2 * at + 1] = digits[exported->state.data[at] & 15];
    }
    json_t *described =
        json_pack("{so so so ss}", "job", output_text(job), "run", output_count(exported->number),
                  "seed", json_sprintf("%" PRIu64, exported->seed), "state", hex);
    free(hex);
    if (!described)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to write the state");
    json_dumpf(described, file, JSON_ENSURE_ASCII | JSON_INDENT(2));
    fputc('\n', file);
    json_decref(described);
    return SEEDD_OK;
}

static seedd_status write_state(const char *path, bool as_json, const char *job,
                                const Wire__Exported *exported) {
    FILE *file;
    TRY(output_open(path, &file));
    if (as_json)
        return output_close(file, write_json(job, exported, file));
    fwrite(exported->state.data, 1, exported->state.len, file);
    return output_close(file, SEEDD_OK);
}

static seedd_status run(struct invocation *invocation) {
    static const struct option options[] = {{"run", required_argument, nullptr, 'r'},
                                            {"output", required_argument, nullptr, 'o'},
                                            COMMON_OPTIONS};
    Wire__Export export = WIRE__EXPORT__INIT;
    const char *path = nullptr;
    for (int option; (option = invocation_getopt(invocation, "ho:", options)) != -1;) {
        if (option == 'o')
            path = optarg;
        else if (!runs_parse_number(optarg, &export.number))
            return FAIL(SEEDD_ERROR_ARGUMENT, "--run is \"%s\", not a run's number", optarg);
    }
    char **arguments;
    TRY(invocation_arguments(invocation, 1, &arguments));
    if (!path && !invocation->json && isatty(STDOUT_FILENO))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the state is binary: use --output FILE, or --json");
    export.job = arguments[0];
    Wire__Request request = REQUEST(EXPORT_RUN, export_run, &export);
    Wire__Reply *reply;
    TRY(ask_daemon(invocation, &request, WIRE__REPLY__BODY_EXPORTED, &reply));
    seedd_status status = write_state(path, invocation->json, export.job, reply->exported);
    message_free(reply);
    return status;
}

const struct command export_command = {
    "export", "[--run NUMBER] [-o FILE] JOB",
    "Write state that a job can load, from a live, hung or killed run",
    "  --run NUMBER   a run that `seedctl jobs` lists (default: the job's latest)\n"
    "  -o, --output FILE\n"
    "                 write here (default: standard output)\n",
    run};
