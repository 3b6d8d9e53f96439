#include "daemon/server/keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "daemon/jobs/requests.h"
#include "daemon/jobs/run.h"
#include "daemon/server/process.h"
#include "proto/limits.h"

/* A stored page's name is its version, then these. Later daemons read it. */
#define NAME_PREFIX "p1"
enum name_field {
    NAME_UID,
    NAME_RUN_KEY,
    NAME_RANK,
    NAME_PID,
    NAME_FIELDS
};

struct stand_in {
    struct peer peer; /* first, so that a peer is its stand-in */
    LIST_ENTRY(stand_in) all;
    struct process_tie tie;
    struct kept_page kept;
};

static LIST_HEAD(, stand_in) stand_ins;
static bool enabled;

void keeper_enable(void) {
    enabled = true;
}

static void remove_from_store(const char *name) {
    sd_notifyf(0, "FDSTOREREMOVE=1\nFDNAME=%s", name);
}

void keeper_follow(struct kept_page *kept, const struct peer *peer) {
    const struct rank *rank = peer->rank;
    struct user *user = peer->user;
    if (*kept->name && !rank) {
        remove_from_store(kept->name);
        *kept->name = '\0';
        user->kept_pages--;
    } else if (enabled && !*kept->name && rank && rank->page >= 0 &&
               user->kept_pages < LIMIT_USER_KEPT_PAGES) {
        snprintf(kept->name, sizeof kept->name, NAME_PREFIX "-%x-%" PRIx64 "-%x-%x", user->uid,
                 rank->run->key, rank->number, peer->pid);
        char message[sizeof kept->name + 32];
        snprintf(message, sizeof message, "FDSTORE=1\nFDNAME=%s", kept->name);
        sd_pid_notify_with_fds(0, 0, message, &rank->page, 1);
        user->kept_pages++;
    }
}

static void release(struct stand_in *stand_in) {
    process_untie(&stand_in->tie);
    user_release(stand_in->peer.user);
    LIST_REMOVE(stand_in, all);
    free(stand_in);
}

/* Without `dead`, the rank is only not heard from. Either way its page goes into the history. */
static void retire(struct stand_in *stand_in, bool dead) {
    requests_on_close(&stand_in->peer, !dead);
    keeper_follow(&stand_in->kept, &stand_in->peer);
    release(stand_in);
}

static void on_process_exit(struct peer *peer) {
    retire((struct stand_in *)peer, true);
}

static bool parse_name(const char *name, uint64_t fields[static NAME_FIELDS]) {
    if (strncmp(name, NAME_PREFIX, strlen(NAME_PREFIX)) != 0)
        return false;
    char *rest = (char *)name + strlen(NAME_PREFIX);
    for (int at = 0; at < NAME_FIELDS; at++) {
        if (*rest != '-')
            return false;
        fields[at] = strtoull(rest + 1, &rest, 16);
    }
    return !*rest;
}

/* Asks what the rank itself would ask. */
static void take_place(struct peer *peer, const uint64_t *fields, int *page) {
    Wire__Resume resume = WIRE__RESUME__INIT;
    resume.run_key = fields[NAME_RUN_KEY];
    resume.rank = (int32_t)fields[NAME_RANK];
    Wire__Request request = WIRE__REQUEST__INIT;
    request.body_case = WIRE__REQUEST__BODY_RESUME;
    request.resume = &resume;
    requests_handle(peer, &request, &(struct frame_extras){});
    if (peer->rank)
        rank_attach(peer->rank, page);
}

/* The store lasts only through a restart, too short a time for the PID to be given out again. */
static void watch_process(struct stand_in *stand_in) {
    stand_in->tie = (struct process_tie){.peer = &stand_in->peer, .on_exit = on_process_exit};
    int pidfd = (int)syscall(SYS_pidfd_open, stand_in->peer.pid, 0);
    if (pidfd < 0)
        retire(stand_in, errno == ESRCH);
    else if (!stand_in->peer.rank || process_tie(&stand_in->tie, &pidfd) != SEEDD_OK)
        retire(stand_in, false);
    if (pidfd >= 0)
        close(pidfd);
}

void keeper_restore(int page, const char *name) {
    uint64_t fields[NAME_FIELDS];
    struct stand_in *stand_in = parse_name(name, fields) ? calloc(1, sizeof *stand_in) : nullptr;
    if (stand_in && user_find(fields[NAME_UID], &stand_in->peer.user) == SEEDD_OK) {
        stand_in->peer.absent = true;
        stand_in->peer.pid = (pid_t)fields[NAME_PID];
        stand_in->peer.user->kept_pages++;
        snprintf(stand_in->kept.name, sizeof stand_in->kept.name, "%s", name);
        LIST_INSERT_HEAD(&stand_ins, stand_in, all);
        take_place(&stand_in->peer, fields, &page);
        watch_process(stand_in);
    } else {
        free(stand_in);
        remove_from_store(name);
    }
    if (page >= 0)
        close(page);
}

bool keeper_hand_back(struct peer *peer, const Wire__Resume *resume) {
    struct stand_in *stand_in;
    LIST_FOREACH(stand_in, &stand_ins, all) {
        const struct rank *held = stand_in->peer.rank;
        if (stand_in->peer.user == peer->user && held && held->run->key == resume->run_key &&
            held->number == resume->rank)
            break;
    }
    if (!stand_in || peer->rank)
        return false;
    /* The rank never goes, so a collective call that waits for it is not disturbed. */
    struct rank *rank = peer->rank = stand_in->peer.rank;
    rank->peer = peer;
    rank->pid = peer->pid;
    stand_in->peer.rank = nullptr;
    retire(stand_in, false);
    peer_succeed(peer);
    return true;
}

bool keeper_has_stand_ins(void) {
    return !LIST_EMPTY(&stand_ins);
}

void keeper_stop(void) {
    while (keeper_has_stand_ins()) {
        struct stand_in *stand_in = LIST_FIRST(&stand_ins);
        requests_on_close(&stand_in->peer, true);
        stand_in->peer.user->kept_pages--;
        release(stand_in);
    }
}
