#include "daemon/jobs/user.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "daemon/log.h"
#include "proto/error.h"

enum {
    DAEMON_OWN_DESCRIPTORS = 32,
    SECONDS_BETWEEN_LOGGED_REFUSALS = 60
};

static LIST_HEAD(, user) users;

seedd_status user_find(uid_t uid, struct user **user) {
    LIST_FOREACH(*user, &users, all) {
        if ((*user)->uid == uid) {
            (*user)->references++;
            return SEEDD_OK;
        }
    }
    *user = calloc(1, sizeof **user);
    if (!*user)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for another user");
    (*user)->uid = uid;
    (*user)->references = 1;
    (*user)->open_files = config.open_files - DAEMON_OWN_DESCRIPTORS;
    /* However low the daemon's own limit is, no guest can take all of it. */
    if (uid != geteuid())
        (*user)->open_files /= 2;
    LIST_INSERT_HEAD(&users, *user, all);
    return SEEDD_OK;
}

void user_release(struct user *user) {
    if (--user->references > 0)
        return;
    LIST_REMOVE(user, all);
    free(user);
}

int64_t user_next(int64_t first) {
    int64_t next = -1;
    const struct user *user;
    LIST_FOREACH(user, &users, all) {
        if (user->uid >= first && (next < 0 || user->uid < next))
            next = user->uid;
    }
    return next;
}

static seedd_status check_room(const struct user *user, enum resource resource, uint64_t total) {
    if (total > config.user_limits[resource])
        return FAIL(SEEDD_ERROR_LIMIT, "UID %u would pass the daemon's limit %s = %" PRIu64,
                    user->uid, config_resource_key(resource), config.user_limits[resource]);
    if (resource == RESOURCE_DESCRIPTORS && total > user->open_files)
        return FAIL(SEEDD_ERROR_LIMIT,
                    "UID %u would pass its share of the daemon's limit of %" PRIu64 " open files",
                    user->uid, config.open_files);
    return SEEDD_OK;
}

seedd_status user_charge(struct user *user, enum resource resource, uint64_t amount) {
    seedd_status status = check_room(user, resource, user->held[resource] + amount);
    if (status == SEEDD_OK) {
        user->held[resource] += amount;
    } else if (time(nullptr) >= user->quiet_until) {
        user->quiet_until = time(nullptr) + SECONDS_BETWEEN_LOGGED_REFUSALS;
        log_line("%s", seedd_error_message());
    }
    return status;
}

void user_refund(struct user *user, enum resource resource, uint64_t amount) {
    user->held[resource] -= amount;
}

seedd_status user_charge_both(struct user *user, enum resource first, uint64_t first_amount,
                              enum resource second, uint64_t second_amount) {
    TRY(user_charge(user, first, first_amount));
    seedd_status status = user_charge(user, second, second_amount);
    if (status != SEEDD_OK)
        user_refund(user, first, first_amount);
    return status;
}
