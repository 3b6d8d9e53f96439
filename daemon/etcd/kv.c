#include "daemon/cluster/kv.h"

#include <string.h>

#include "daemon/etcd/codec.h"
#include "daemon/etcd/task.h"

enum {
    REWATCH_MS = 100
};

static void on_transacted(struct task *task, const json_t *answer) {
    decode_transaction(answer, task->type, &task->snapshot);
    task_end(task);
    if (task->reader)
        task->reader(task->context, &task->snapshot);
}

static void transact(struct task *task) {
    task_send(task, "kv/txn", json_incref(task->transaction), false, on_transacted);
}

void kv_transact(struct task **slot, const struct transaction *transaction, kv_reader *done,
                 void *context) {
    struct task task = {.act = transact,
                        .reader = done,
                        .context = context,
                        .transaction = encode_transaction(transaction),
                        .type = transaction->type};
    task_start(slot, &task, transaction->delay_ms);
}

static void on_range(struct task *reading, const json_t *answer) {
    struct task *task = reading->context;
    task_end(reading);
    snapshot_clear(&task->snapshot);
    decode_range(answer, task->type, &task->snapshot);
    for (size_t at = 0; at < json_array_size(task->early_events); at++)
        decode_events(json_array_get(task->early_events, at), task->type, &task->snapshot);
    json_array_clear(task->early_events);
    task->reader(task->context, &task->snapshot);
}

static void read_range(struct task *reading) {
    const struct task *task = reading->context;
    task_send(reading, "kv/range", encode_range(task->key), false, on_range);
}

static void on_events(struct task *task, const json_t *answer) {
    /* Compaction cancels a watch that has fallen behind. It starts afresh, as after any failure. */
    if (json_is_true(json_object_get(answer, "canceled"))) {
        task_sleep(task, REWATCH_MS);
    } else if (json_is_true(json_object_get(answer, "created"))) {
        task_start(&task->reading, &(struct task){.act = read_range, .context = task}, 0);
    } else if (task->reading) {
        if (json_array_append(task->early_events, (json_t *)answer) != 0)
            task_retry(task);
    } else {
        decode_events(answer, task->type, &task->snapshot);
        task->reader(task->context, &task->snapshot);
    }
}

/* The watch comes before the read, since etcd serves one that starts in the past only every 100 ms.
 */
static void watch(struct task *task) {
    kv_cancel(&task->reading);
    json_decref(task->early_events);
    task->early_events = json_array();
    task_send(task, "watch", task->key ? encode_watch(task->key) : nullptr, true, on_events);
}

void kv_mirror(struct task **slot, const char *key, const ProtobufCMessageDescriptor *type,
               kv_reader *changed, void *context) {
    struct task task = {
        .act = watch, .reader = changed, .context = context, .key = strdup(key), .type = type};
    task_start(slot, &task, 0);
}

static void on_lease(struct task *task, const json_t *answer) {
    bool is_new = !task->granted;
    /* Renewing a lease that has expired is no error: the answer just has no TTL. */
    task->granted = is_new || decode_number(answer, "TTL") > 0;
    task_sleep(task, task->granted ? task->seconds * 1000 / 3 : 0);
    if (is_new && task->notice)
        task->notice(task->context);
}

static void hold(struct task *task) {
    task_send(task, task->granted ? "lease/keepalive" : "lease/grant",
              encode_lease(task->lease, task->seconds), false, on_lease);
}

void kv_hold(struct task **slot, int64_t lease, uint64_t seconds, kv_notice *granted,
             void *context) {
    struct task task = {.act = hold,
                        .excuse = "lease already exists",
                        .notice = granted,
                        .context = context,
                        .lease = lease,
                        .seconds = seconds};
    task_start(slot, &task, 0);
}

static void on_revoked(struct task *task, const json_t *answer) {
    (void)answer;
    task_end(task);
}

static void revoke_lease(struct task *task) {
    task_send(task, "lease/revoke", encode_lease(task->lease, 0), false, on_revoked);
}

void kv_revoke(int64_t lease) {
    task_start(nullptr,
               &(struct task){.act = revoke_lease, .excuse = "lease not found", .lease = lease}, 0);
}

static void elapse(struct task *task) {
    task_end(task);
    task->notice(task->context);
}

void kv_after(struct task **slot, uint64_t milliseconds, kv_notice *elapsed, void *context) {
    task_start(slot, &(struct task){.act = elapse, .notice = elapsed, .context = context},
               milliseconds);
}
