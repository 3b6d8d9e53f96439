/* Names runs on the command line, and fetches them with their ranks. */
#pragma once

#include <jansson.h>

#include "client/cli/commands.h"
#include "proto/wire.pb-c.h"

#define RUN_OPTION_HELP                                                                            \
    "  --run NUMBER   a run that `seedctl jobs` lists (default: the job's latest)\n"

/* Digits that make a number above 0. Otherwise `*number` is left alone. */
bool runs_parse_number(const char *word, uint64_t *number);

/* The options and argument of a command that takes `[--run NUMBER] JOB`. */
seedd_status runs_parse_job(struct invocation *invocation, Wire__Show *show);

/* The run with its "ranks", "waits" and "not_joined". Free `*run` also after a failure. */
seedd_status runs_fetch(const struct invocation *invocation, Wire__Show show, json_t **run);

/* Appends every run that is joining or running to `active`, without its ranks' streams. If `all` is
 * not NULL it gets every run in history, without ranks. */
seedd_status runs_fetch_active(const struct invocation *invocation, json_t *active, json_t *all);
