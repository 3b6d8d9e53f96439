/* A real daemon for one test, in a temporary folder. As Criterion fixtures:
 * `TestSuite(name, .init = daemon_start, .fini = daemon_stop, .timeout = 60);` */
#pragma once

#include <sys/types.h>

struct test_daemon {
    char folder[32];
    char socket[64];
    char admin_socket[64];
    char state[64];
    pid_t pid; /* 0 while none runs */
};

extern struct test_daemon test_daemon;

/* Makes the folder, points SEEDD_SOCKET and XDG_STATE_HOME into it, and hides any launcher. */
void daemon_prepare(void);

/* Prepares if need be, and returns once the daemon is ready. It dies with the test. */
void daemon_start(void);

/* The same with this text as its configuration file. */
void daemon_start_with(const char *config);

/* Ends it with SIGKILL, or with SIGTERM, after which it must exit cleanly. The folder stays. */
void daemon_end(int signal);

/* Ends it cleanly if it runs, and removes the folder. */
void daemon_stop(void);

/* For systemd's notifications: sets NOTIFY_SOCKET, and later waits for one that has `words`. */
int daemon_open_notifications(void);
void daemon_await_notification(int fd, const char *words);

void write_file(const char *path, const char *text);
