#include "daemon/cluster/latest.h"

#include <stdlib.h>
#include <string.h>

#include "daemon/cluster/span.h"
#include "daemon/log.h"
#include "proto/message.h"

enum {
    /* They pile up only while the store is out of reach. */
    MOST_PUBLICATIONS = 256
};

/* A job has at most one. */
struct publication {
    LIST_ENTRY(publication) all;
    uid_t uid;
    Wire__Run *run;
    struct task *hold, *request;
};

static LIST_HEAD(, publication) publications; /* newest first */

struct latest_keys latest_keys(uid_t uid, const char *job) {
    struct latest_keys keys = {key_of_job(uid, "latest", job), key_of_job(uid, "marks", job)};
    key_append(&keys.marks, "/");
    return keys;
}

struct change latest_change(const struct latest_keys *keys, const Wire__Run *run) {
    return (struct change){.key = keys->record.text,
                           .value = &run->base,
                           .lease = (int64_t)run->span->id,
                           .kept_by = keys->marks.text};
}

static struct publication *find(uid_t uid, const char *job) {
    struct publication *publication;
    LIST_FOREACH(publication, &publications, all) {
        if (publication->uid == uid && strcmp(publication->run->plan->name, job) == 0)
            break;
    }
    return publication;
}

static void destroy(struct publication *publication) {
    kv_cancel(&publication->hold);
    kv_cancel(&publication->request);
    LIST_REMOVE(publication, all);
    message_free(publication->run);
    free(publication);
}

void latest_withdraw(uid_t uid, const char *job) {
    struct publication *publication = find(uid, job);
    if (publication)
        destroy(publication);
}

static bool replaces(const Wire__Run *run, const Wire__Run *stored) {
    if (!stored || !stored->plan || !stored->span || !run->span)
        return true;
    if (stored->span->id == run->span->id)
        return stored->plan->seed != run->plan->seed;
    return !run->span->published;
}

static void on_stored(void *context, const struct snapshot *read) {
    struct publication *publication = context;
    if (!replaces(publication->run, snapshot_first(read))) {
        span_on_published(publication->run->span->id);
        destroy(publication);
        return;
    }
    struct latest_keys keys = latest_keys(publication->uid, publication->run->plan->name);
    struct transaction writing = {
        .guards = {{.key = keys.record.text, .revision = read->revision, .or_older = true}},
        .changes = {latest_change(&keys, publication->run)},
        .read = keys.record.text,
        .type = &wire__run__descriptor};
    kv_transact(&publication->request, &writing, on_stored, publication);
}

static void on_lease(void *context) {
    struct publication *publication = context;
    struct latest_keys keys = latest_keys(publication->uid, publication->run->plan->name);
    kv_transact(&publication->request,
                &(struct transaction){.read = keys.record.text, .type = &wire__run__descriptor},
                on_stored, publication);
}

static void log_unpublished(const Wire__Run *run) {
    log_line("workers will not know of run %ju of job \"%s\": etcd has not heard of it",
             (uintmax_t)run->number, run->plan->name);
}

static void make_room(uid_t uid) {
    size_t count = 0;
    struct publication *publication;
    LIST_FOREACH(publication, &publications, all) {
        if (publication->uid == uid && ++count == MOST_PUBLICATIONS) {
            log_unpublished(publication->run);
            destroy(publication);
            return;
        }
    }
}

void latest_publish(uid_t uid, const Wire__Run *run) {
    struct publication *publication = find(uid, run->plan->name);
    if (publication && publication->run->number > run->number) {
        span_on_published(run->span->id);
        return;
    }
    if (publication && publication->run->number < run->number)
        span_on_published(publication->run->span->id);
    if (publication)
        destroy(publication);
    make_room(uid);
    publication = calloc(1, sizeof *publication);
    if (!publication || !(publication->run = message_copy(&run->base))) {
        log_unpublished(run);
        free(publication);
        return;
    }
    publication->uid = uid;
    LIST_INSERT_HEAD(&publications, publication, all);
    kv_hold(&publication->hold, (int64_t)run->span->id, config.etcd.keep_seconds, on_lease,
            publication);
}

const Wire__Run *latest_choose(uid_t uid, const char *job, const Wire__Run *stored,
                               const Wire__Run *live) {
    const struct publication *waiting = find(uid, job);
    const Wire__Run *own = live;
    if (waiting && (!live || waiting->run->number > live->number))
        own = waiting->run;
    if (own && replaces(own, stored))
        return own;
    return stored && stored->plan ? stored : nullptr;
}
