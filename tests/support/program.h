/* Runs seedctl, seedd and other programs to their end. */
#pragma once

#include <jansson.h>

struct program_result {
    int exit_code;
    const char *output; /* with standard error; valid until the next run */
};

/* `words` ends with NULL. */
struct program_result program_run(const char *const *words);
#define SEEDCTL(...) program_run((const char *[]){SEEDCTL_PROGRAM, __VA_ARGS__, nullptr})

/* What `seedctl --json COMMAND [ARGUMENT]` prints, or NULL if it fails. Valid until the next call.
 */
json_t *seedctl_json(const char *command, const char *argument);

/* The value at a path such as "ranks.0.state", as compact JSON without a string's quotes. */
const char *json_at(json_t *root, const char *path);

/* Asks until the answer has `value` at `path`, and returns that answer. */
json_t *seedctl_await(const char *command, const char *argument, const char *path,
                      const char *value);
