#include "daemon/etcd/task.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "daemon/config.h"
#include "daemon/etcd/codec.h"
#include "daemon/etcd/etcd.h"
#include "daemon/etcd/http.h"
#include "daemon/log.h"
#include "proto/error.h"
#include "proto/text.h"

#define NEVER UINT64_MAX

enum {
    MOST_ENDPOINTS = 16,
    LONGEST_URL_BYTES = 512,
    FIRST_PAUSE_MS = 10,
    LONGEST_PAUSE_MS = 1000,
    LEAST_PATIENCE_MS = 1000,
    UNATTENDED_TRIES = 12,
    MOST_UNATTENDED = 512,
    /* How long a failure is worth mentioning, and not worth logging again. */
    RECENT_MS = 30000
};

static struct {
    char urls[MOST_ENDPOINTS][LONGEST_URL_BYTES];
    size_t count, current;
    size_t unattended;
    LIST_HEAD(, task) tasks;
    uv_timer_t timer;
    uint64_t timer_due;
    struct text trouble;
    uint64_t troubled_until, quiet_until;
} etcd;

static void on_timer(uv_timer_t *timer);

static uint64_t now(void) {
    return uv_hrtime() / 1000000;
}

static void wake_by(uint64_t due) {
    if (due >= etcd.timer_due)
        return;
    etcd.timer_due = due;
    uint64_t time = now();
    uv_update_time(uv_default_loop());
    uv_timer_start(&etcd.timer, on_timer, due > time ? due - time : 0, 0);
}

static void hang_up(struct task *task) {
    post_close(task->post);
    task->post = nullptr;
    free(task->body);
    task->body = nullptr;
}

void task_sleep(struct task *task, uint64_t milliseconds) {
    hang_up(task);
    wake_by(task->due = now() + milliseconds);
}

static void end_alone(struct task *task) {
    if (task->slot)
        *task->slot = nullptr;
    else if (!task->ended)
        etcd.unattended--;
    task->slot = nullptr;
    task->ended = true;
    task_sleep(task, 0);
}

void task_end(struct task *task) {
    if (task->reading)
        end_alone(task->reading);
    end_alone(task);
}

static void free_task(struct task *task) {
    json_decref(task->early_events);
    json_decref(task->transaction);
    free(task->key);
    snapshot_clear(&task->snapshot);
    LIST_REMOVE(task, all);
    free(task);
}

void task_retry(struct task *task) {
    if (++task->failures == UNATTENDED_TRIES && !task->slot) {
        task_end(task);
        return;
    }
    uint64_t pause = task->failures < 7 ? FIRST_PAUSE_MS << task->failures : LONGEST_PAUSE_MS;
    /* The clock's low digits keep the nodes from all coming back at once. */
    task_sleep(task, pause / 2 + uv_hrtime() / 1000 % (pause / 2));
}

static void note_trouble(const char *cause) {
    etcd.trouble = (struct text){};
    text_append(&etcd.trouble, "%s: %s", etcd.urls[etcd.current], cause);
    etcd.troubled_until = now() + RECENT_MS;
    if (now() >= etcd.quiet_until) {
        log_line("etcd at %s", etcd.trouble.bytes);
        etcd.quiet_until = etcd.troubled_until;
    }
}

static void fail(struct task *task, const char *cause, bool endpoint_at_fault) {
    note_trouble(cause);
    task_retry(task);
    if (!endpoint_at_fault)
        return;
    etcd.current = (etcd.current + 1) % etcd.count;
    LIST_FOREACH(task, &etcd.tasks, all) {
        if (task->post && (etcd.count > 1 || task->streaming))
            task_sleep(task, FIRST_PAUSE_MS);
    }
}

/* Short enough to renew a lease elsewhere in time, and growing, so that a slow etcd is heard. */
static void await(struct task *task) {
    uint64_t patience = config.etcd.lost_seconds * 1000 / 4;
    if (patience < LEAST_PATIENCE_MS)
        patience = LEAST_PATIENCE_MS;
    uint64_t rounds = task->failures / etcd.count;
    wake_by(task->due = now() + patience * (rounds < 3 ? rounds + 1 : 4));
}

/* Returns false if the task is no longer listening. */
static bool take_answer(struct task *task, const char *bytes, size_t size, long status) {
    json_t *whole = json_loadb(bytes ? bytes : "", size, 0, nullptr);
    const json_t *wrapped = json_object_get(whole, "result");
    const json_t *answer = wrapped ? wrapped : whole;
    const json_t *error = json_object_get(whole, "error");
    const char *cause =
        json_string_value(json_is_object(error) ? json_object_get(error, "message") : error);
    if (json_object_get(answer, "header") ||
        (cause && task->excuse && strstr(cause, task->excuse))) {
        task->failures = 0;
        task->due = NEVER;
        task->on_answer(task, answer);
    } else {
        struct text words = {};
        text_append(&words, "HTTP status %ld, and no answer of etcd's JSON gateway", status);
        fail(task, cause ? cause : words.bytes,
             !cause || status < 400 || status > 429 || status == 408);
    }
    json_decref(whole);
    return task->post != nullptr;
}

static void receive(void *context, struct response *response) {
    struct task *task = context;
    if (!task->streaming && response->status) {
        take_answer(task, response->bytes, response->size, response->status);
        return;
    }
    char *end;
    while (task->streaming && response->size &&
           (end = memchr(response->bytes, '\n', response->size))) {
        size_t line = end + 1 - response->bytes;
        if (!take_answer(task, response->bytes, line, 200))
            return;
        memmove(response->bytes, end + 1, response->size -= line);
    }
    if (response->ended)
        fail(task, response->status ? "it ended a watch" : response->error, true);
    else if (!task->streaming)
        await(task);
}

void task_send(struct task *task, const char *path, json_t *request, bool streaming,
               void (*on_answer)(struct task *task, const json_t *answer)) {
    hang_up(task);
    struct text url = {};
    text_append(&url, "%s/v3/%s", etcd.urls[etcd.current], path);
    task->streaming = streaming;
    task->on_answer = on_answer;
    task->body = json_dumps(request, JSON_COMPACT);
    json_decref(request);
    if (task->body && (task->post = post_start(url.bytes, task->body, receive, task)))
        await(task);
    else
        fail(task, "the daemon has no memory for a request", false);
}

static void on_timer(uv_timer_t *timer) {
    (void)timer;
    etcd.timer_due = NEVER;
    uint64_t time = now();
    for (struct task *task = LIST_FIRST(&etcd.tasks), *next; task; task = next) {
        next = LIST_NEXT(task, all);
        if (task->ended)
            free_task(task);
        else if (task->due > time)
            wake_by(task->due);
        else if (task->post)
            fail(task, "no answer", true);
        else
            task->act(task);
    }
}

void task_start(struct task **slot, const struct task *model, uint64_t delay_ms) {
    if (slot)
        kv_cancel(slot);
    struct task *task = slot || etcd.unattended < MOST_UNATTENDED ? malloc(sizeof *task) : nullptr;
    if (!task) {
        note_trouble("the daemon has no room for another request");
        json_decref(model->transaction);
        free(model->key);
        return;
    }
    *task = *model;
    task->slot = slot;
    if (slot)
        *slot = task;
    else
        etcd.unattended++;
    LIST_INSERT_HEAD(&etcd.tasks, task, all);
    task_sleep(task, delay_ms);
}

void kv_cancel(struct task **slot) {
    if (*slot)
        task_end(*slot);
}

bool kv_is_configured(void) {
    return etcd.count > 0;
}

seedd_status kv_blame(const char *what) {
    bool recent = now() < etcd.troubled_until;
    return FAIL(SEEDD_ERROR_TIMEOUT,
                "%s needs etcd, which did not serve node \"%s\" in time (%s%s)", what, config.node,
                recent ? etcd.trouble.bytes : etcd.urls[etcd.current], recent ? "" : ": no answer");
}

static seedd_status add_endpoint(const char *url, size_t length) {
    bool secure = strncmp(url, "https://", 8) == 0;
    size_t host = secure ? 8 : 7;
    while (length > host && url[length - 1] == '/')
        length--;
    if ((!secure && strncmp(url, "http://", 7) != 0) || length <= host ||
        length >= LONGEST_URL_BYTES || strcspn(url, "@?# ") < length)
        return FAIL(SEEDD_ERROR_ARGUMENT, "endpoint %zu of --etcd is not http[s]://HOST:PORT",
                    etcd.count + 1);
    if (!secure && (config.etcd.authority || config.etcd.certificate))
        return FAIL(SEEDD_ERROR_ARGUMENT, "there are TLS options, but %.*s is not https",
                    (int)length, url);
    if (etcd.count == MOST_ENDPOINTS)
        return FAIL(SEEDD_ERROR_LIMIT, "--etcd takes at most %d endpoints", MOST_ENDPOINTS);
    memcpy(etcd.urls[etcd.count++], url, length);
    return SEEDD_OK;
}

seedd_status etcd_open(void) {
    const char *files[] = {config.etcd.authority, config.etcd.certificate, config.etcd.key};
    for (size_t at = 0; at < sizeof files / sizeof *files; at++) {
        if (files[at] && !config.etcd.endpoints)
            return FAIL(SEEDD_ERROR_ARGUMENT, "there are TLS options, but no --etcd");
        if (files[at] && access(files[at], R_OK) != 0)
            return FAIL(SEEDD_ERROR_SYSTEM, "cannot read %s: %s", files[at], strerror(errno));
    }
    if (!config.etcd.endpoints)
        return SEEDD_OK;
    if (!config.etcd.certificate != !config.etcd.key)
        return FAIL(SEEDD_ERROR_ARGUMENT, "--etcd-cert and --etcd-key go together");
    const char *url = config.etcd.endpoints;
    do {
        size_t length = strcspn(url, ",");
        TRY(add_endpoint(url, length));
        url += length;
    } while (*url++);
    etcd.timer_due = NEVER;
    uv_timer_init(uv_default_loop(), &etcd.timer);
    return http_open();
}

void etcd_close(void) {
    if (!kv_is_configured())
        return;
    for (struct task *task = LIST_FIRST(&etcd.tasks), *next; task; task = next) {
        next = LIST_NEXT(task, all);
        task_end(task);
        free_task(task);
    }
    http_close();
}
