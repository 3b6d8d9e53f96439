/* Sends a task's requests, and decides when and where to try again. All tasks use one endpoint, and
 * move to the next together when it fails any of them: a watch cannot tell that it has gone deaf,
 * but the lease renewals beside it can. */
#pragma once

#include <jansson.h>
#include <sys/queue.h>

#include "daemon/cluster/kv.h"

struct task {
    /* Sends the next request. It is called at the start, after a sleep and after a failure. */
    void (*act)(struct task *task);
    void (*on_answer)(struct task *task, const json_t *answer);
    kv_reader *reader;
    kv_notice *notice;
    void *context;
    const char *excuse; /* an error that is as good as an answer, or NULL */

    json_t *transaction;
    char *key;
    const ProtobufCMessageDescriptor *type;
    struct snapshot snapshot;
    struct task *reading; /* a mirror's first read */
    json_t *early_events; /* that came during it */
    int64_t lease;
    uint64_t seconds;
    bool granted;

    /* The rest is task.c's. */
    LIST_ENTRY(task) all;
    struct task **slot;
    struct post *post;
    char *body;
    bool streaming, ended;
    unsigned failures;
    uint64_t due;
};

/* Copies `model` and takes over what it owns. */
void task_start(struct task **slot, const struct task *model, uint64_t delay_ms);

/* Takes over `request`, which may be NULL for lack of memory. `on_answer` must go on with one of
 * the calls below, unless the answers are a stream. */
void task_send(struct task *task, const char *path, json_t *request, bool streaming,
               void (*on_answer)(struct task *task, const json_t *answer));
void task_sleep(struct task *task, uint64_t milliseconds);
void task_retry(struct task *task);

/* Empties the slot. The task's memory lasts until control is back in the event loop. */
void task_end(struct task *task);
