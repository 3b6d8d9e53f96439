#include "daemon/server/server.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <systemd/sd-daemon.h>
#include <uv.h>

#include "daemon/config.h"
#include "daemon/etcd/etcd.h"
#include "daemon/jobs/archive.h"
#include "daemon/log.h"
#include "daemon/server/connection.h"
#include "daemon/server/descriptors.h"
#include "daemon/server/keeper.h"
#include "proto/error.h"

enum {
    ACCEPTS_PER_TURN = 64,
    ACCEPT_RETRY_MS = 100
};

static struct {
    struct listener *listeners;
    bool exit_when_idle;
    uv_poll_t accepting[LISTENER_ROLES];
    uv_prepare_t before_sleep;
    uv_timer_t accept_retry, idle, watchdog;
    uv_signal_t terminate, interrupt;
} server;

static void close_handle(uv_handle_t *handle, void *unused) {
    (void)unused;
    if (!uv_is_closing(handle))
        uv_close(handle, nullptr);
}

static void stop(void) {
    sd_notify(0, "STOPPING=1");
    server.exit_when_idle = false;
    connections_stop();
    keeper_stop();
    archive_finish();
    etcd_close();
    uv_walk(uv_default_loop(), close_handle, nullptr);
    listeners_close(server.listeners);
}

static void on_signal(uv_signal_t *handle, int number) {
    (void)handle;
    (void)number;
    stop();
}

static void on_idle_timeout(uv_timer_t *timer) {
    if (keeper_has_stand_ins())
        uv_timer_start(timer, on_idle_timeout, config.idle_seconds * 1000, 0);
    else
        stop();
}

static void before_sleep(uv_prepare_t *handle) {
    (void)handle;
    descriptors_guard_end();
}

static void on_no_connections(void) {
    if (server.exit_when_idle)
        uv_timer_start(&server.idle, on_idle_timeout, config.idle_seconds * 1000, 0);
}

static void on_watchdog(uv_timer_t *timer) {
    (void)timer;
    sd_notify(0, "WATCHDOG=1");
}

static void accept_again(uv_timer_t *timer);

static void on_acceptable(uv_poll_t *handle, int status, int events) {
    (void)status;
    (void)events;
    ptrdiff_t role = handle - server.accepting;
    for (int accepted = 0; accepted < ACCEPTS_PER_TURN; accepted++) {
        int fd = accept4(server.listeners[role].fd, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
            /* The socket stays readable, so the loop would spin. */
            log_line("cannot accept a connection: %s", strerror(errno));
            uv_poll_stop(handle);
            uv_timer_start(&server.accept_retry, accept_again, ACCEPT_RETRY_MS, 0);
        }
        if (fd < 0)
            return;
        uv_timer_stop(&server.idle);
        connection_open(fd, role == LISTENER_ADMIN, on_no_connections);
    }
}

static void accept_again(uv_timer_t *timer) {
    (void)timer;
    for (int role = 0; role < LISTENER_ROLES && server.listeners[role].fd >= 0; role++)
        uv_poll_start(&server.accepting[role], UV_READABLE, on_acceptable);
}

seedd_status server_run(struct listener listeners[static LISTENER_ROLES], bool exit_when_idle) {
    server.listeners = listeners;
    TRY(descriptors_guard_create());
    server.exit_when_idle = exit_when_idle;
    uv_loop_t *loop = uv_default_loop();
    int error = loop ? 0 : UV_ENOMEM;
    for (int role = 0; !error && role < LISTENER_ROLES && listeners[role].fd >= 0; role++)
        error = uv_poll_init(loop, &server.accepting[role], listeners[role].fd);
    if (error) {
        listeners_close(listeners);
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot start the event loop: %s", uv_strerror(error));
    }
    uv_timer_init(loop, &server.accept_retry);
    uv_timer_init(loop, &server.idle);
    uv_timer_init(loop, &server.watchdog);
    uv_prepare_init(loop, &server.before_sleep);
    uv_prepare_start(&server.before_sleep, before_sleep);
    uv_signal_init(loop, &server.terminate);
    uv_signal_init(loop, &server.interrupt);
    uv_signal_start(&server.terminate, on_signal, SIGTERM);
    uv_signal_start(&server.interrupt, on_signal, SIGINT);
    uint64_t watchdog_us;
    if (sd_watchdog_enabled(1, &watchdog_us) > 0)
        uv_timer_start(&server.watchdog, on_watchdog, 0, watchdog_us / 2000 + 1);
    accept_again(nullptr);
    on_no_connections();

    sd_notify(0, "READY=1");
    uv_run(loop, UV_RUN_DEFAULT);
    descriptors_guard_end();
    uv_loop_close(loop);
    return SEEDD_OK;
}
