/* seedctl's commands. Each is one file, and one line of the table in main.c. */
#pragma once

#include <getopt.h>

#include <seedd/status.h>

enum exit_code {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_NO_DAEMON = 3,
    EXIT_NOT_FOUND = 4,
    EXIT_DIFFERENT = 5,
    EXIT_INCOMPLETE = 6
};

struct invocation {
    const struct command *command;
    const char *socket; /* NULL: as the library chooses */
    const char *user;   /* whose jobs an administrator asks about; NULL: one's own */
    bool json;
    int count;
    char **words;             /* the command's name, then its arguments */
    enum exit_code exit_code; /* for a command that succeeds */
};

struct command {
    const char *name;
    const char *arguments;
    const char *summary;
    const char *details; /* more for the command's --help, or NULL */

    /* main prints the error message of a failure, and chooses the exit code by its status. */
    seedd_status (*run)(struct invocation *invocation);
};

extern const struct command status_command;
extern const struct command users_command;
extern const struct command jobs_command;
extern const struct command show_command;
extern const struct command top_command;
extern const struct command check_command;
extern const struct command diff_command;
extern const struct command metrics_command;
extern const struct command export_command;
extern const struct command forget_command;
extern const struct command draw_command;
extern const struct command doctor_command;

/* Every option table ends with these. */
#define COMMON_OPTIONS                                                                             \
    {"user", required_argument, nullptr, 'U'}, {"socket", required_argument, nullptr, 'S'},        \
        {"json", no_argument, nullptr, 'J'}, {"help", no_argument, nullptr, 'h'}, {0}

/* Like getopt_long, but it handles the common options, and exits for --help or a wrong option.
 * NULL means that the command has none of its own. */
int invocation_next_option(struct invocation *invocation, const struct option *options);

/* The same for a command with short options. `letters` is getopt's, and includes h. */
int invocation_getopt(struct invocation *invocation, const char *letters,
                      const struct option *options);

/* After the options: exactly `count` arguments must remain, and `*arguments` is the first. */
seedd_status invocation_arguments(const struct invocation *invocation, int count,
                                  char ***arguments);
