#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "client/cli/ask.h"
#include "client/cli/output.h"
#include "proto/error.h"

static seedd_status add_user(struct invocation invocation, uint32_t uid, json_t *users) {
    char number[16];
    snprintf(number, sizeof number, "%u", uid);
    invocation.user = number;
    Wire__Request request = REQUEST(STATUS, status, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(&invocation, &request, WIRE__REPLY__BODY_STATUS, &reply));
    const Wire__Status *held = reply->status;
    const struct passwd *entry = getpwuid(uid);
    json_array_append_new(users, json_pack("{sI so so so so so}", "uid", (json_int_t)uid, "user",
                                           output_text(entry ? entry->pw_name : number), "jobs",
                                           output_count(held->jobs), "connections",
                                           output_count(held->connections), "descriptors",
                                           output_count(held->descriptors), "queued_bytes",
                                           output_count(held->queued_bytes)));
    message_free(reply);
    return SEEDD_OK;
}

static seedd_status run(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    TRY(invocation_arguments(invocation, 0, nullptr));
    /* Naming any user chooses the admin socket. */
    char self[16];
    snprintf(self, sizeof self, "%u", geteuid());
    struct invocation admin = *invocation;
    admin.user = self;
    Wire__Request request = REQUEST(USERS, users, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply;
    TRY(ask_daemon(&admin, &request, WIRE__REPLY__BODY_USERS, &reply));

    json_t *users = json_array();
    seedd_status status = SEEDD_OK;
    for (size_t at = 0; status == SEEDD_OK && at < reply->users->n_uids; at++)
        status = add_user(admin, reply->users->uids[at], users);
    if (status == SEEDD_OK && invocation->json)
        output_print_json(users);
    else if (status == SEEDD_OK)
        output_print_table(users, (const char *[]){"uid", "user", "jobs", "connections",
                                                   "descriptors", "queued_bytes", nullptr});
    json_decref(users);
    message_free(reply);
    return status;
}

const struct command users_command = {
    "users", "", "List all users and what they hold, through the admin socket", nullptr, run};
