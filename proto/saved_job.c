#include "proto/saved_job.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "proto/error.h"
#include "proto/message.h"
#include "proto/name.h"
#include "proto/plan.h"

#define STATE_MAGIC "seeddjob"

enum {
    STATE_VERSION = 1,
    MAGIC_BYTES = sizeof STATE_MAGIC - 1,
    HEAD_BYTES = MAGIC_BYTES + sizeof(uint32_t),
    CHECKSUM_BYTES = sizeof(uint64_t)
};

seedd_status offsets_create(size_t capacity, Wire__Offsets **offsets) {
    *offsets = message_copy(&((Wire__Offsets)WIRE__OFFSETS__INIT).base);
    if (*offsets && ((*offsets)->streams = calloc(capacity + 1, sizeof(Wire__Offset *))))
        return SEEDD_OK;
    message_free(*offsets);
    *offsets = nullptr;
    return FAIL(SEEDD_ERROR_MEMORY, "no memory for the offsets of %zu streams", capacity);
}

seedd_status offsets_append(Wire__Offsets *offsets, const Wire__Offset *offset) {
    Wire__Offset *copy = malloc(sizeof *copy);
    if (copy) {
        *copy = *offset;
        copy->stream = strdup(offset->stream);
        offsets->streams[offsets->n_streams++] = copy;
    }
    return copy && copy->stream ? SEEDD_OK : FAIL(SEEDD_ERROR_MEMORY, "no memory for an offset");
}

static seedd_status check_size(size_t size) {
    if (size > LIMIT_STATE_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "the job's state has %zu bytes, above the limit of %d", size,
                    LIMIT_STATE_BYTES);
    return SEEDD_OK;
}

seedd_status saved_job_encode(const Wire__SavedJob *saved, uint8_t **bytes, size_t *size) {
    size_t covered = HEAD_BYTES + wire__saved_job__get_packed_size(saved);
    *size = covered + CHECKSUM_BYTES;
    TRY(check_size(*size));
    if (!(*bytes = malloc(*size)))
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for %zu bytes of state", *size);
    memcpy(*bytes, STATE_MAGIC, MAGIC_BYTES);
    memcpy(*bytes + MAGIC_BYTES, &(uint32_t){htole32(STATE_VERSION)}, sizeof(uint32_t));
    wire__saved_job__pack(saved, *bytes + HEAD_BYTES);
    memcpy(*bytes + covered, &(uint64_t){htole64(XXH3_64bits(*bytes, covered))}, CHECKSUM_BYTES);
    return SEEDD_OK;
}

static bool is_possible_stream(const Wire__SavedStream *stream) {
    if (name_check(stream->name, "stream") != SEEDD_OK || stream->n_varies > LIMIT_MESH_AXES)
        return false;
    int64_t coordinates = 1;
    for (size_t at = 0; at < stream->n_varies; at++) {
        coordinates *= stream->varies[at]->size;
        if (coordinates < 1 || coordinates > LIMIT_WORLD_SIZE)
            return false;
    }
    for (size_t at = 0; at < stream->n_offsets; at++) {
        if (stream->offsets[at] > stream->reach)
            return false;
    }
    return stream->n_offsets == 1 || stream->n_offsets == (size_t)coordinates;
}

static bool is_possible(const Wire__SavedJob *saved) {
    bool possible = saved->n_marks <= LIMIT_LEASE_NAMES;
    for (size_t at = 0; possible && at < saved->n_streams; at++)
        possible = is_possible_stream(saved->streams[at]) &&
                   (at == 0 || strcmp(saved->streams[at - 1]->name, saved->streams[at]->name) < 0);
    for (size_t at = 0; possible && at < saved->n_marks; at++)
        possible = name_check(saved->marks[at]->lease, "lease") == SEEDD_OK;
    return possible;
}

seedd_status saved_job_decode(const void *state, size_t size, Wire__SavedJob **saved) {
    const uint8_t *bytes = state;
    *saved = nullptr;
    TRY(check_size(size));
    if (size < HEAD_BYTES + CHECKSUM_BYTES || memcmp(bytes, STATE_MAGIC, MAGIC_BYTES) != 0)
        return FAIL(SEEDD_ERROR_STATE, "the state is damaged, or not a seedd job's");
    uint32_t version;
    memcpy(&version, bytes + MAGIC_BYTES, sizeof version);
    if (le32toh(version) != STATE_VERSION)
        return FAIL(SEEDD_ERROR_STATE,
                    "the job's state has version %" PRIu32
                    ", not %d: it is damaged or from a newer seedd",
                    le32toh(version), STATE_VERSION);
    size_t covered = size - CHECKSUM_BYTES;
    uint64_t checksum;
    memcpy(&checksum, bytes + covered, sizeof checksum);
    if (le64toh(checksum) != XXH3_64bits(bytes, covered))
        return FAIL(SEEDD_ERROR_STATE, "the job's state is damaged: its checksum is wrong");
    *saved = wire__saved_job__unpack(nullptr, covered - HEAD_BYTES, bytes + HEAD_BYTES);
    if (*saved && is_possible(*saved))
        return SEEDD_OK;
    message_free(*saved);
    *saved = nullptr;
    return FAIL(SEEDD_ERROR_STATE, "the job's state is damaged: its contents are impossible");
}

static Wire__Offset resume_point(const Wire__SavedStream *stream, const Wire__Plan *plan,
                                 const int32_t *coordinates) {
    Wire__Offset offset = WIRE__OFFSET__INIT;
    offset.stream = stream->name;
    offset.next = offset.reach = stream->reach;
    offset.stepped = stream->stepped;
    bool is_new = false;
    size_t position = 0;
    uint32_t varies = 0;
    for (size_t at = 0; at < stream->n_varies; at++) {
        const Wire__Axis *saved = stream->varies[at];
        size_t axis = 0;
        while (axis < plan->n_mesh && strcmp(plan->mesh[axis]->name, saved->name) != 0)
            axis++;
        if (axis == plan->n_mesh)
            return offset;
        varies |= 1U << axis;
        is_new |= coordinates[axis] >= saved->size;
        position = position * saved->size + coordinates[axis];
    }
    offset.varies = varies;
    if (!is_new)
        offset.next = stream->offsets[stream->n_offsets > 1 ? position : 0];
    return offset;
}

seedd_status saved_job_offsets(const Wire__SavedJob *saved, const Wire__Plan *plan, int32_t rank,
                               Wire__Offsets **offsets) {
    int32_t coordinates[LIMIT_MESH_AXES];
    plan_coordinates(plan, rank, coordinates);
    TRY(offsets_create(saved->n_streams, offsets));
    (*offsets)->seed = saved->seed;
    for (size_t at = 0; at < saved->n_streams; at++) {
        Wire__Offset offset = resume_point(saved->streams[at], plan, coordinates);
        TRY(offsets_append(*offsets, &offset));
    }
    return SEEDD_OK;
}
