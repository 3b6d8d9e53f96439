/* What cluster logic needs from a shared store; daemon/etcd implements it.
 *
 * A task is tried again, on any endpoint, until it is answered or cancelled, so its owner sees only
 * success and keeps the deadline. A transaction may therefore be applied and then sent again: each
 * must be right when that happens. No call here calls back before it returns.
 *
 * A task lives in a slot. Starting one cancels what the slot held, and the slot is emptied before a
 * task's last callback. A key that ends in '/' is a folder, and stands for all keys below it. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include <seedd/status.h>

enum {
    /* etcd's defaults are 128 operations and 1.5 MiB. */
    KV_MOST_CHANGES = 32,
    KV_MOST_BYTES = 1 << 20,
    /* How long a verdict may take after a deadline. A client waits 3 seconds. */
    KV_GRACE_MS = 2000
};

struct entry {
    char *key;
    int64_t revision; /* of its last change */
    void *value;
};

struct snapshot {
    int64_t revision;
    struct entry *entries; /* ordered by key */
    size_t count;
    int64_t total; /* of the keys that a transaction read */
    bool applied;  /* the transaction's guards held */
    bool damaged;  /* a value was left out, because it was not of the expected type */
};

/* The snapshot is valid until the callback returns, and a mirror's while the mirror lasts. */
typedef void kv_reader(void *context, const struct snapshot *snapshot);
typedef void kv_notice(void *context);

/* A key must have been last changed at `revision`, where 0 means absent. In a folder, or with
 * `or_older`, no key may have been written after it. */
struct guard {
    const char *key;
    int64_t revision;
    bool or_older;
};

struct change {
    const char *key;
    const ProtobufCMessage *value; /* NULL deletes */
    int64_t lease;                 /* the key goes with it; 0 for never */
    const char *kept_by;           /* a folder: if that has keys, this one gets no lease */
    bool if_absent;
    bool keep;         /* changes only this: the key, if it is there, no longer goes with a lease */
    const char *until; /* deletes the keys from `key` to just before this */
};

struct transaction {
    struct guard guards[2];
    struct change changes[KV_MOST_CHANGES]; /* they end at the first without a key */
    const char *read;                       /* afterwards, whether or not the guards held */
    const ProtobufCMessageDescriptor *type; /* of what is read */
    bool count_only;                        /* what is read gives only `total` */
    uint64_t delay_ms;
};

struct task;

bool kv_is_configured(void);

/* Without a slot nobody waits for it, and it is given up after a few tries. */
void kv_transact(struct task **slot, const struct transaction *transaction, kv_reader *done,
                 void *context);

/* Reports a key or folder now, and whenever it may have changed. */
void kv_mirror(struct task **slot, const char *key, const ProtobufCMessageDescriptor *type,
               kv_reader *changed, void *context);

/* Creates a lease and renews it. `granted` may be NULL; it is called again if the lease had
 * expired, and its keys with it. Cancelling lets the lease run out. */
void kv_hold(struct task **slot, int64_t lease, uint64_t seconds, kv_notice *granted,
             void *context);

/* Ends a lease at once, if etcd can be reached. */
void kv_revoke(int64_t lease);

void kv_after(struct task **slot, uint64_t milliseconds, kv_notice *elapsed, void *context);
void kv_cancel(struct task **slot);

/* For an owner whose deadline has passed: "`what` needs etcd", and why that has not answered. */
seedd_status kv_blame(const char *what);

static inline void *snapshot_first(const struct snapshot *snapshot) {
    return snapshot->count ? snapshot->entries[0].value : nullptr;
}
