#include "daemon/server/admin.h"

#include <stdlib.h>

#include "daemon/jobs/history.h"
#include "daemon/log.h"
#include "proto/error.h"

seedd_status admin_act_as(struct peer *peer, const Wire__ActAs *act_as) {
    if (peer->rank)
        return FAIL(SEEDD_ERROR_PROTOCOL, "a rank cannot change its user");
    struct user *other;
    TRY(user_find(act_as->uid, &other));
    log_at(LOG_INFO, "process %d acts as UID %u", peer->pid, other->uid);
    user_release(peer->user);
    peer->user = other;
    peer_succeed(peer);
    return SEEDD_OK;
}

static seedd_status collect_users(Wire__Users *users) {
    size_t capacity = 0;
    for (int64_t uid = -1;;) {
        int64_t connected = user_next(uid + 1);
        TRY(history_next_user(uid + 1, &uid));
        if (uid < 0 || (connected >= 0 && connected < uid))
            uid = connected;
        if (uid < 0)
            return SEEDD_OK;
        if (users->n_uids == capacity) {
            capacity = 2 * capacity + 8;
            uint32_t *uids = reallocarray(users->uids, capacity, sizeof *uids);
            if (!uids)
                return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list the users");
            users->uids = uids;
        }
        users->uids[users->n_uids++] = uid;
    }
}

seedd_status admin_list_users(struct peer *peer) {
    Wire__Users users = WIRE__USERS__INIT;
    seedd_status status = collect_users(&users);
    if (status == SEEDD_OK)
        peer_reply(peer, REPLY(USERS, users, &users), nullptr);
    free(users.uids);
    return status;
}
