#include "client/state/line.h"

#include <poll.h>

#include "client/job/private_daemon.h"
#include "proto/error.h"

enum {
    RESTART_SECONDS = 5
};

bool line_is_up(const struct line *line) {
    /* The daemon sends nothing unasked, so any event is the end. */
    return line->link.fd >= 0 &&
           poll(&(struct pollfd){.fd = line->link.fd, .events = POLLIN}, 1, 0) == 0;
}

static seedd_status connect_line(struct line *line, const struct wait *wait) {
    int fd;
    TRY(line->endpoint.kind == ENDPOINT_PRIVATE ? private_daemon_connect(&line->endpoint, wait, &fd)
                                                : endpoint_connect(&line->endpoint, wait, &fd));
    line->connections++;
    return link_open(&line->link, fd, wait);
}

seedd_status line_call(struct line *line, const Wire__Request *request, const struct wait *wait,
                       Wire__Reply__BodyCase expected, Wire__Reply **reply) {
    *reply = nullptr;
    for (double last_try = 0;;) {
        seedd_status status = line->link.fd < 0 ? connect_line(line, wait) : SEEDD_OK;
        if (status == SEEDD_OK)
            status = link_call(&line->link, request, nullptr, wait, expected, reply);
        if (status != SEEDD_ERROR_DAEMON || line->connections == 0)
            return status;
        link_close(&line->link);
        if (last_try == 0)
            last_try = wait_now() + RESTART_SECONDS;
        if (wait_now() >= last_try)
            return status;
        TRY(wait_pause(wait));
    }
}
