#include "client/job/exchange.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/job/job.h"
#include "client/job/lent.h"
#include "proto/error.h"
#include "proto/gathered.h"
#include "proto/name.h"

/* Holds the block that a result's parts point into. */
struct storage {
    Wire__Reply *reply;
    void *lent_block;
    void *mapping;
    size_t mapping_bytes;
    struct exchange_part parts[];
};

seedd_status group_create(const seedd_job *job, const char *const *axes, size_t axis_count,
                          struct group *group) {
    *group = (struct group){.one_node = true};
    if (!axes && axis_count > 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the list of axes is NULL");
    for (size_t at = 0; at < axis_count; at++) {
        size_t axis;
        TRY(job_find_axis(job, axes[at], &axis));
        if (group->axes >> axis & 1)
            return FAIL(SEEDD_ERROR_ARGUMENT, "axis \"%s\" is listed twice", axes[at]);
        group->axes |= 1U << axis;
    }
    group->size = plan_group_size(job->plan, group->axes);
    group->position = plan_group_position(job->plan, group->axes, job->rank);
    group->ranks = calloc(group->size, sizeof *group->ranks);
    if (!group->ranks)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a group of %d ranks", group->size);
    for (int32_t at = 0; at < group->size; at++) {
        group->ranks[at] = plan_group_member(job->plan, group->axes, job->rank, at);
        group->one_node &= session_is_local(&job->session, group->ranks[at]);
    }
    return SEEDD_OK;
}

void group_release(struct group *group) {
    free(group->ranks);
    group->ranks = nullptr;
}

double exchange_deadline(const seedd_job *job, double timeout) {
    return wait_now() + (timeout == 0 ? job->timeout : timeout);
}

static seedd_status map_block(int fd, struct storage *storage) {
    struct stat file;
    void *mapping = MAP_FAILED;
    if (fstat(fd, &file) == 0)
        mapping = mmap(nullptr, file.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    int error = errno;
    close(fd);
    if (mapping == MAP_FAILED)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot map what was gathered: %s", strerror(error));
    storage->mapping = mapping;
    storage->mapping_bytes = file.st_size;
    return SEEDD_OK;
}

static seedd_status find_parts(const uint8_t *block, size_t bytes, int32_t count,
                               struct exchange_part *parts) {
    const struct gathered_entry *entries = (const struct gathered_entry *)block;
    bool sound = bytes / sizeof *entries >= (size_t)count;
    for (int32_t at = 0; sound && at < count; at++) {
        sound = entries[at].at <= bytes && entries[at].size <= bytes - entries[at].at;
        if (sound)
            parts[at] = (struct exchange_part){block + entries[at].at, entries[at].size};
    }
    return sound ? SEEDD_OK : FAIL(SEEDD_ERROR_PROTOCOL, "the daemon gathered a malformed block");
}

static seedd_status gather_on_node(seedd_job *job, const struct group *group, const char *purpose,
                                   struct exchange_part mine, int descriptor, double deadline,
                                   struct exchange_result *result) {
    struct storage *storage = result->storage;
    Wire__Gather gather = WIRE__GATHER__INIT;
    gather.axes = group->axes;
    gather.purpose = (char *)purpose;
    struct frame_extras part = {(void *)mine.data, mine.size, {descriptor}, descriptor >= 0};
    struct frame_extras received;
    struct wait wait = job_wait(job, deadline);
    TRY(session_gather(&job->session, &gather, &part, &wait, &storage->reply, &received));

    ProtobufCBinaryData block = storage->reply->gathered->block;
    size_t mapped = block.len == 0 && received.descriptor_count > 0;
    if (received.descriptor_count > mapped)
        result->descriptor = received.descriptors[0];
    if (mapped) {
        TRY(map_block(received.descriptors[received.descriptor_count - 1], storage));
        block = (ProtobufCBinaryData){storage->mapping_bytes, storage->mapping};
    }
    return find_parts(block.data, block.len, group->size, storage->parts);
}

seedd_status exchange_gather(seedd_job *job, const struct group *group, const char *purpose,
                             struct exchange_part mine, int descriptor, double deadline,
                             struct exchange_result *result) {
    *result = (struct exchange_result){.descriptor = -1};
    TRY(session_check_process(&job->session));
    TRY(name_check(purpose, "call's"));
    bool lent = job->lent && !group->one_node;
    if (!lent && mine.size > LIMIT_PART_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "%s would exchange %zu bytes, above the limit of %d",
                    purpose, mine.size, LIMIT_PART_BYTES);
    if (!lent && !group->one_node && !job->session.joined->joined->clustered)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "%s needs ranks on other nodes, which this node's daemon cannot reach: lend "
                    "collectives when joining, run the daemons with --etcd, or use axes that stay "
                    "within a node",
                    purpose);

    struct storage *storage = calloc(1, sizeof *storage + group->size * sizeof *storage->parts);
    if (!storage)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a group of %d ranks", group->size);
    result->storage = storage;
    seedd_status status =
        lent ? lent_gather(job->lent, group, purpose, mine, deadline, storage->parts,
                           &storage->lent_block)
             : gather_on_node(job, group, purpose, mine, descriptor, deadline, result);
    if (status == SEEDD_OK)
        result->parts = storage->parts;
    else
        exchange_release(result);
    return status;
}

void exchange_release(struct exchange_result *result) {
    struct storage *storage = result->storage;
    if (!storage)
        return;
    if (result->descriptor >= 0)
        close(result->descriptor);
    if (storage->mapping)
        munmap(storage->mapping, storage->mapping_bytes);
    message_free(storage->reply);
    free(storage->lent_block);
    free(storage);
    *result = (struct exchange_result){.descriptor = -1};
}

seedd_status exchange_check_peers(seedd_job *job, const struct group *group) {
    TRY(session_check_process(&job->session));
    TRY(wait_check_interrupt(&job->interrupt));
    return session_probe(&job->session, group->axes);
}
