#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/commands.h"
#include "proto/error.h"
#include "proto/text.h"

static const struct command *const commands[] = {
    &status_command, &jobs_command, &show_command,    &top_command,
    &check_command,  &diff_command, &metrics_command, &export_command,
    &forget_command, &draw_command, &doctor_command,  &users_command,
};
static const size_t command_count = sizeof commands / sizeof(struct command *);

static void print_help(const struct command *command) {
    if (command) {
        printf("Usage: seedctl %s %s\n%s.\n\n%s", command->name, command->arguments,
               command->summary, command->details ? command->details : "");
    } else {
        printf("Usage: seedctl [OPTION]... COMMAND\nInspects seedd and your jobs.\n\n");
        for (size_t at = 0; at < command_count; at++)
            printf("  %-8s %s\n", commands[at]->name, commands[at]->summary);
        printf("\n  --version      print the version\n");
    }
    printf("  --socket PATH  the daemon to ask (default: the one that jobs use)\n"
           "  --user USER    act on this user's jobs, through the admin socket\n"
           "  --json         print JSON\n"
           "  --help         describe seedctl, or a command\n\n"
           "Exit code: 0 success, 1 failure, 2 wrong usage, 3 no daemon, 4 no such job,\n"
           "5 a difference, 6 an incomplete comparison.\n");
}

int invocation_getopt(struct invocation *invocation, const char *letters,
                      const struct option *options) {
    for (;;) {
        int option = getopt_long(invocation->count, invocation->words, letters, options, nullptr);
        if (option == '?')
            exit(EXIT_USAGE);
        if (option == 'h') {
            print_help(invocation->command);
            exit(EXIT_OK);
        }
        if (option == 'S')
            invocation->socket = optarg;
        else if (option == 'U')
            invocation->user = optarg;
        else if (option == 'J')
            invocation->json = true;
        else
            return option;
    }
}

int invocation_next_option(struct invocation *invocation, const struct option *options) {
    static const struct option common[] = {COMMON_OPTIONS};
    return invocation_getopt(invocation, "h", options ? options : common);
}

seedd_status invocation_arguments(const struct invocation *invocation, int count,
                                  char ***arguments) {
    if (invocation->count - optind != count)
        return FAIL(SEEDD_ERROR_ARGUMENT, "usage: seedctl %s %s", invocation->command->name,
                    invocation->command->arguments);
    if (arguments)
        *arguments = invocation->words + optind;
    return SEEDD_OK;
}

static seedd_status run(struct invocation *invocation) {
    static const struct option options[] = {{"version", no_argument, nullptr, 'V'}, COMMON_OPTIONS};
    if (invocation_getopt(invocation, "+h", options) == 'V') {
        puts("seedctl " SEEDD_VERSION);
        return SEEDD_OK;
    }
    invocation->count -= optind;
    invocation->words += optind;
    optind = 0; /* starts getopt afresh */
    if (invocation->count <= 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "a command is needed; see --help");
    for (size_t at = 0; at < command_count; at++) {
        invocation->command = commands[at];
        if (strcmp(invocation->words[0], commands[at]->name) == 0)
            return commands[at]->run(invocation);
    }
    return FAIL(SEEDD_ERROR_ARGUMENT, "there is no command \"%s\"; see --help",
                invocation->words[0]);
}

int main(int count, char **words) {
    setlocale(LC_CTYPE, "");
    struct invocation invocation = {.count = count, .words = words};
    seedd_status status = run(&invocation);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == SEEDD_OK)
        status = FAIL(SEEDD_ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
    if (status == SEEDD_OK)
        return (int)invocation.exit_code;
    struct text message = {};
    text_append_escaped(&message, seedd_error_message());
    fprintf(stderr, "seedctl: %s\n", message.bytes);
    switch (status) {
    case SEEDD_ERROR_ARGUMENT:
        return EXIT_USAGE;
    case SEEDD_ERROR_DAEMON:
    case SEEDD_ERROR_TIMEOUT:
        return EXIT_NO_DAEMON;
    case SEEDD_ERROR_NOT_FOUND:
        return EXIT_NOT_FOUND;
    default:
        return EXIT_FAILED;
    }
}
