/* Everything in the daemon belongs to one UID, and counts against its limits. */
#pragma once

#include <sys/queue.h>
#include <sys/types.h>

#include "daemon/config.h"

struct user {
    uid_t uid;
    uint64_t held[RESOURCE_COUNT];
    uint64_t open_files;   /* the share of the process's limit */
    LIST_HEAD(, run) runs; /* those with a connected rank, newest first */
    LIST_ENTRY(user) all;
};

seedd_status user_find(uid_t uid, struct user **user);

/* Forgets the user if they have no connection left. */
void user_release(struct user *user);

seedd_status user_charge(struct user *user, enum resource resource, uint64_t amount);
void user_refund(struct user *user, enum resource resource, uint64_t amount);

/* Charges both or neither. */
seedd_status user_charge_both(struct user *user, enum resource first, uint64_t first_amount,
                              enum resource second, uint64_t second_amount);
