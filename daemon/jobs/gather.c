#include "daemon/jobs/gather.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/cluster/call.h"
#include "daemon/cluster/cluster.h"
#include "daemon/jobs/block.h"
#include "daemon/jobs/verdict.h"
#include "proto/error.h"
#include "proto/name.h"
#include "proto/plan.h"

struct member {
    struct rank *rank; /* NULL on another node */
    uint64_t calls;    /* made since the meeting was created; across nodes, since the join */
};

/* It lasts until a call succeeds, or a member goes. */
struct meeting {
    struct meeting *next;
    uint32_t axes;
    int32_t size, local_count;
    struct rank *host; /* its first rank on this node */
    uint64_t failed_calls;
    seedd_status failure_status;
    char *failure; /* of the latest failed call */

    /* The current call. */
    char purpose[LIMIT_NAME_BYTES + 1];
    int32_t arrived;
    int32_t opener; /* the rank that came first */
    int32_t latest; /* the position of the latest part that was kept */
    int descriptor;
    struct call *call; /* if the group spans nodes */
    struct part *parts;
    struct member members[];
};

static struct user *user_of(const struct meeting *meeting) {
    return meeting->host->run->user;
}

static struct rank *member_of(const struct rank *rank, uint32_t axes, int32_t position) {
    const Wire__Plan *plan = rank->run->record->plan;
    return run_find_rank(rank->run, plan_group_member(plan, axes, rank->number, position));
}

static struct rank *host_of(const struct rank *rank, uint32_t axes) {
    const Wire__Plan *plan = rank->run->record->plan;
    int32_t leader = plan_group_member(plan, axes, rank->number, 0);
    struct rank **host = rank->run->ranks + run_lower_bound(rank->run, leader);
    while (plan_group_member(plan, axes, (*host)->number, 0) != leader)
        host++;
    return *host;
}

static struct meeting *find_meeting(const struct rank *rank, uint32_t axes) {
    struct meeting *meeting = host_of(rank, axes)->meetings;
    while (meeting && meeting->axes != axes)
        meeting = meeting->next;
    return meeting;
}

static seedd_status check_axes(const struct rank *rank, uint32_t axes) {
    if (axes >> rank->run->record->plan->n_mesh)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the group has an axis that the mesh lacks");
    return SEEDD_OK;
}

static seedd_status report_gone(const struct rank *rank) {
    Wire__Rank gone = {.rank = rank->number, .pid = rank->pid, .state = rank->state};
    return verdict_on_gone(rank->run->record->plan, &gone, "");
}

static seedd_status check_members(const struct rank *rank, uint32_t axes, int32_t size) {
    const struct rank *gone = nullptr;
    for (int32_t at = 0; at < size; at++) {
        const struct rank *member = member_of(rank, axes, at);
        if (!member && (!rank->run->span || !rank->run->record->span))
            return FAIL(SEEDD_ERROR_UNSUPPORTED, "the group has ranks on other nodes");
        if (!member)
            continue;
        /* Others often leave because one has died, so that one is the cause. */
        if (member->state == WIRE__RANK_STATE__RANK_DEAD)
            return report_gone(member);
        if (!gone && member->state == WIRE__RANK_STATE__RANK_LEFT)
            gone = member;
    }
    return gone ? report_gone(gone) : SEEDD_OK;
}

static size_t meeting_bytes(int32_t size) {
    return sizeof(struct meeting) + size * (sizeof(struct member) + sizeof(struct part));
}

static seedd_status create_meeting(const struct rank *rank, uint32_t axes,
                                   struct meeting **result) {
    int32_t size = plan_group_size(rank->run->record->plan, axes);
    TRY(check_members(rank, axes, size));
    struct meeting *meeting = calloc(1, meeting_bytes(size));
    if (!meeting)
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory for a group");
    meeting->axes = axes;
    meeting->size = size;
    meeting->descriptor = -1;
    meeting->parts = (struct part *)(meeting->members + size);
    for (int32_t at = 0; at < size; at++)
        meeting->local_count += (meeting->members[at].rank = member_of(rank, axes, at)) != nullptr;
    meeting->host = host_of(rank, axes);
    meeting->next = meeting->host->meetings;
    *result = meeting->host->meetings = meeting;
    return SEEDD_OK;
}

/* Sends the reply to every rank that waits, or to none if it is NULL. */
static void end_call(struct meeting *meeting, const Wire__Reply *reply,
                     const struct frame_extras *extras) {
    if (meeting->call)
        call_close(meeting->call, reply && reply->code != SEEDD_OK ? reply : nullptr);
    meeting->call = nullptr;
    for (int32_t at = 0; at < meeting->size; at++) {
        struct rank *rank = meeting->members[at].rank;
        struct part *part = &meeting->parts[at];
        if (part->data)
            user_refund(user_of(meeting), RESOURCE_QUEUED_BYTES, part->size);
        free(part->data);
        *part = (struct part){};
        if (!rank || rank->waiting_in != meeting)
            continue;
        rank->waiting_in = nullptr;
        if (reply && rank->peer)
            peer_reply(rank->peer, reply, extras);
    }
    if (meeting->descriptor >= 0) {
        close(meeting->descriptor);
        user_refund(user_of(meeting), RESOURCE_DESCRIPTORS, 1);
    }
    meeting->descriptor = -1;
    meeting->arrived = 0;
}

static void destroy_meeting(struct meeting *meeting) {
    struct meeting **link = &meeting->host->meetings;
    while (*link != meeting)
        link = &(*link)->next;
    *link = meeting->next;
    free(meeting->failure);
    free(meeting);
}

static void fail_call(struct meeting *meeting, seedd_status status) {
    struct text message = {};
    text_append(&message, "%s", seedd_error_message());
    free(meeting->failure);
    meeting->failure = strdup(message.bytes);
    meeting->failure_status = status;
    meeting->failed_calls++;
    Wire__Reply reply = WIRE__REPLY__INIT;
    reply.code = status;
    reply.message = message.bytes;
    end_call(meeting, &reply, nullptr);
}

static seedd_status complete_call(struct meeting *meeting, const struct part *parts) {
    struct block block;
    TRY(block_create(parts, meeting->size, &block));
    if (!block.bytes && peer_lend_memory(user_of(meeting), block.fd, block.size) != SEEDD_OK) {
        block_release(&block);
        return SEEDD_ERROR_LIMIT;
    }
    Wire__Gathered gathered = WIRE__GATHERED__INIT;
    struct frame_extras extras = {};
    if (meeting->descriptor >= 0)
        extras.descriptors[extras.descriptor_count++] = meeting->descriptor;
    if (block.bytes)
        gathered.block = (ProtobufCBinaryData){block.size, block.bytes};
    else
        extras.descriptors[extras.descriptor_count++] = block.fd;
    end_call(meeting, REPLY(GATHERED, gathered, &gathered), &extras);
    block_release(&block);
    destroy_meeting(meeting);
    return SEEDD_OK;
}

void gather_conclude(struct meeting *meeting, seedd_status status, const struct part *parts) {
    if (status == SEEDD_OK)
        status = complete_call(meeting, parts);
    if (status != SEEDD_OK)
        fail_call(meeting, status);
}

/* Replicas send equal manifests, which are then kept and returned only once. */
static seedd_status keep_part(struct meeting *meeting, int32_t position,
                              struct frame_extras *extras) {
    const struct part *latest = &meeting->parts[meeting->latest];
    if (latest->data && latest->size == extras->blob_bytes &&
        memcmp(latest->data, extras->blob, latest->size) == 0) {
        meeting->parts[position].original = meeting->latest;
        return SEEDD_OK;
    }
    TRY(user_charge(user_of(meeting), RESOURCE_QUEUED_BYTES, extras->blob_bytes));
    meeting->parts[position] = (struct part){extras->blob, extras->blob_bytes, position};
    meeting->latest = position;
    extras->blob = nullptr;
    return SEEDD_OK;
}

static seedd_status arrive(struct meeting *meeting, struct rank *rank, int32_t position,
                           const Wire__Gather *gather, struct frame_extras *extras) {
    const char *purpose = gather->purpose;
    bool spans_nodes = meeting->local_count < meeting->size;
    rank->waiting_in = meeting;
    if (meeting->arrived++ == 0) {
        memcpy(meeting->purpose, purpose, strlen(purpose) + 1);
        meeting->opener = rank->number;
        if (spans_nodes)
            TRY(call_open(rank, gather, meeting->local_count, &meeting->call));
    }
    TRY(verdict_on_purpose(rank->number, purpose, meeting->opener, meeting->purpose));
    if (extras->descriptor_count > 0) {
        if (spans_nodes)
            return FAIL(SEEDD_ERROR_UNSUPPORTED, "a descriptor cannot reach other nodes");
        if (meeting->descriptor >= 0)
            return FAIL(SEEDD_ERROR_MISMATCH, "rank %d passed a second descriptor to %s",
                        rank->number, purpose);
        TRY(user_charge(user_of(meeting), RESOURCE_DESCRIPTORS, 1));
        meeting->descriptor = extras->descriptors[0];
        extras->descriptors[0] = -1;
    }
    TRY(keep_part(meeting, position, extras));
    if (spans_nodes)
        return call_arrive(meeting->call, position,
                           &meeting->parts[meeting->parts[position].original]);
    return meeting->arrived == meeting->size ? complete_call(meeting, meeting->parts) : SEEDD_OK;
}

/* A daemon may restart between calls, so across nodes it is the ranks that count them. */
static seedd_status follow_serial(struct meeting *meeting, int32_t rank, int32_t position,
                                  uint64_t serial) {
    if (serial == 0)
        return FAIL(
            SEEDD_ERROR_UNSUPPORTED,
            "rank %d is a replacement, and cannot join calls across nodes: start all ranks again",
            rank);
    meeting->members[position].calls = serial - 1;
    if (serial - 1 <= meeting->failed_calls)
        return SEEDD_OK;
    if (meeting->arrived > 0)
        fail_call(meeting, FAIL(SEEDD_ERROR_MISMATCH, "rank %d has given up this call of %s", rank,
                                meeting->purpose));
    meeting->failed_calls = serial - 1;
    return SEEDD_OK;
}

seedd_status gather_request(struct rank *rank, const Wire__Gather *gather,
                            struct frame_extras *extras) {
    TRY(check_axes(rank, gather->axes));
    TRY(name_check(gather->purpose, "call's"));
    struct meeting *meeting = find_meeting(rank, gather->axes);
    if (!meeting)
        TRY(create_meeting(rank, gather->axes, &meeting));
    int32_t position = plan_group_position(rank->run->record->plan, gather->axes, rank->number);
    if (meeting->local_count < meeting->size)
        TRY(follow_serial(meeting, rank->number, position, gather->serial));
    if (meeting->members[position].calls++ < meeting->failed_calls)
        return FAIL(meeting->failure_status, "%s",
                    meeting->failure ? meeting->failure : "the call failed on other ranks");
    peer_set_deadline(rank->peer, gather->timeout_ms);
    seedd_status status = arrive(meeting, rank, position, gather, extras);
    if (status != SEEDD_OK)
        fail_call(meeting, status);
    return SEEDD_OK;
}

seedd_status gather_probe(struct rank *rank, const Wire__Probe *probe) {
    TRY(check_axes(rank, probe->axes));
    const struct run *run = rank->run;
    Wire__Probed probed = WIRE__PROBED__INIT;
    const Wire__Plan *plan = run->record->plan;
    int32_t first = plan_group_member(plan, probe->axes, rank->number, 0);
    bool anyone_gone = (size_t)run->record->present < run->rank_count;
    for (size_t at = 0; anyone_gone && at < run->rank_count && !*probed.loss; at++) {
        const struct rank *member = run->ranks[at];
        /* One that has left may simply have finished first. */
        if (member->state == WIRE__RANK_STATE__RANK_DEAD &&
            plan_group_member(plan, probe->axes, member->number, 0) == first) {
            report_gone(member);
            probed.loss = (char *)seedd_error_message();
        }
    }
    if (!*probed.loss && cluster_check_group(rank, probe->axes) != SEEDD_OK)
        probed.loss = (char *)seedd_error_message();
    peer_reply(rank->peer, REPLY(PROBED, probed, &probed), nullptr);
    return SEEDD_OK;
}

/* The caller frees `missing`, which lists nobody if there is no memory. */
static Wire__Wait describe_wait(const struct meeting *meeting) {
    Wire__Wait wait = WIRE__WAIT__INIT;
    wait.purpose = (char *)meeting->purpose;
    wait.missing = calloc(meeting->size, sizeof *wait.missing);
    for (int32_t at = 0; wait.missing && at < meeting->size; at++) {
        if (meeting->members[at].rank && meeting->members[at].rank->waiting_in != meeting)
            wait.missing[wait.n_missing++] = meeting->members[at].rank->number;
    }
    return wait;
}

void gather_on_deadline(struct meeting *meeting) {
    if (meeting->call) {
        call_hurry(meeting->call);
        return;
    }
    Wire__Wait wait = describe_wait(meeting);
    fail_call(meeting, verdict_on_late(wait.missing, wait.n_missing, meeting->purpose));
    free(wait.missing);
}

void gather_on_rank_gone(struct rank *rank) {
    for (uint32_t axes = 0; axes < 1U << rank->run->record->plan->n_mesh; axes++) {
        struct meeting *meeting = find_meeting(rank, axes);
        if (!meeting)
            continue;
        if (rank->state == WIRE__RANK_STATE__RANK_UNKNOWN) /* the daemon is stopping */
            end_call(meeting, nullptr, nullptr);
        else
            fail_call(meeting, report_gone(rank));
        destroy_meeting(meeting);
    }
}

const char *gather_purpose(const struct meeting *meeting) {
    return meeting->purpose;
}

seedd_status gather_visit_waits(const struct run *run,
                                seedd_status (*visit)(const Wire__Wait *wait, void *context),
                                void *context) {
    for (size_t at = 0; at < run->rank_count; at++) {
        const struct meeting *meeting = run->ranks[at]->waiting_in;
        if (!meeting || meeting->opener != run->ranks[at]->number)
            continue;
        Wire__Wait wait = describe_wait(meeting);
        seedd_status status = visit(&wait, context);
        free(wait.missing);
        TRY(status);
    }
    return SEEDD_OK;
}
