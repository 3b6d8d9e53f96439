/* Everything in the daemon belongs to one UID, and counts against its limits. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "daemon/config.h"

struct user {
    uid_t uid;
    uint64_t held[RESOURCE_COUNT];
    uint64_t open_files; /* the share of the process's limit */
    uint64_t references;
    uint64_t kept_pages;   /* in systemd's descriptor store */
    int64_t quiet_until;   /* refusals are not logged before this time */
    LIST_HEAD(, run) runs; /* those with a connected rank, newest first */
    LIST_ENTRY(user) all;
};

/* The user stays in memory until each of these has had its user_release. */
seedd_status user_find(uid_t uid, struct user **user);
void user_release(struct user *user);

/* The lowest UID from `first` on that is in memory, or -1. */
int64_t user_next(int64_t first);

seedd_status user_charge(struct user *user, enum resource resource, uint64_t amount);
void user_refund(struct user *user, enum resource resource, uint64_t amount);

/* Charges both or neither. */
seedd_status user_charge_both(struct user *user, enum resource first, uint64_t first_amount,
                              enum resource second, uint64_t second_amount);
