#include "proto/merger.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/error.h"
#include "proto/plan.h"
#include "proto/saved_job.h"

enum {
    NOBODY = -1
};

struct merged {
    Wire__SavedStream saved; /* first, so that its name is the key */
    Wire__Axis *axes[LIMIT_MESH_AXES];
    uint32_t varies;
    int32_t opener;     /* a rank that has it open with these axes */
    int32_t *witnesses; /* for each offset, such a rank that stands there */
    bool mixed;         /* dormant with different axes, so only its reach means anything */
};

static seedd_status no_memory(void) {
    return FAIL(SEEDD_ERROR_MEMORY, "no memory to merge the ranks' offsets");
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const Wire__SavedStream *)left)->name,
                  ((const Wire__SavedStream *)right)->name);
}

static void free_merged(void *entry) {
    struct merged *merged = entry;
    free(merged->saved.name);
    free(merged->saved.offsets);
    free(merged->witnesses);
    free(merged);
}

/* Ranks that came before had it dormant with other axes, and would start at its reach. */
static seedd_status set_axes(struct merger *merger, struct merged *merged, uint32_t varies) {
    const Wire__Plan *plan = merger->plan;
    Wire__SavedStream *saved = &merged->saved;
    merger->offset_count += plan_group_size(plan, varies) - saved->n_offsets;
    if (merger->offset_count > LIMIT_STATE_OFFSETS)
        return FAIL(
            SEEDD_ERROR_LIMIT,
            "a job's state can have at most %d offsets, over all its streams and coordinates",
            LIMIT_STATE_OFFSETS);
    merged->varies = varies;
    merged->mixed = false;
    saved->n_varies = 0;
    for (size_t axis = 0; axis < plan->n_mesh; axis++) {
        if (varies >> axis & 1)
            merged->axes[saved->n_varies++] = plan->mesh[axis];
    }
    free(saved->offsets);
    free(merged->witnesses);
    saved->n_offsets = plan_group_size(plan, varies);
    saved->offsets = calloc(saved->n_offsets, sizeof *saved->offsets);
    merged->witnesses = calloc(saved->n_offsets, sizeof *merged->witnesses);
    if (!saved->offsets || !merged->witnesses)
        return no_memory();
    for (size_t at = 0; at < saved->n_offsets; at++) {
        saved->offsets[at] = saved->reach;
        merged->witnesses[at] = NOBODY;
    }
    return SEEDD_OK;
}

static seedd_status find(struct merger *merger, const Wire__Offset *offset,
                         struct merged **result) {
    struct merged **found =
        tfind(&(Wire__SavedStream){.name = offset->stream}, &merger->by_name, compare_names);
    if (found) {
        *result = *found;
        return SEEDD_OK;
    }
    struct merged *merged = malloc(sizeof *merged);
    if (!merged)
        return no_memory();
    *merged = (struct merged){.saved = WIRE__SAVED_STREAM__INIT, .opener = NOBODY};
    merged->saved.varies = merged->axes;
    merged->saved.name = strdup(offset->stream);
    if (!merged->saved.name || !tsearch(merged, &merger->by_name, compare_names)) {
        free_merged(merged);
        return no_memory();
    }
    merger->stream_count++;
    *result = merged;
    return set_axes(merger, merged, offset->varies);
}

static seedd_status settle_axes(struct merger *merger, struct merged *merged, int32_t rank,
                                const Wire__Offset *offset) {
    bool same = offset->varies == merged->varies;
    if (offset->dormant) {
        merged->mixed |= !same && merged->opener == NOBODY;
        return SEEDD_OK;
    }
    if (merged->opener == NOBODY) {
        merged->opener = rank;
        return same && !merged->mixed ? SEEDD_OK : set_axes(merger, merged, offset->varies);
    }
    if (!same)
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "the stream \"%s\" varies over other axes on rank %d than on rank %d",
                    offset->stream, rank, merged->opener);
    return SEEDD_OK;
}

static seedd_status add_offset(struct merger *merger, int32_t rank, const Wire__Offset *offset) {
    struct merged *merged;
    TRY(find(merger, offset, &merged));
    TRY(settle_axes(merger, merged, rank, offset));
    Wire__SavedStream *saved = &merged->saved;
    saved->reach = MAX(saved->reach, MAX(offset->reach, offset->next));
    saved->stepped |= offset->stepped;

    int32_t position = plan_group_position(merger->plan, merged->varies, rank);
    uint64_t *next = &saved->offsets[position];
    int32_t *witness = &merged->witnesses[position];
    if (offset->dormant) {
        if (*witness == NOBODY)
            *next = MAX(*next, offset->varies == merged->varies ? offset->next : offset->reach);
    } else if (*witness == NOBODY) {
        *witness = rank;
        *next = offset->next;
    } else if (*next != offset->next) {
        return FAIL(SEEDD_ERROR_MISMATCH,
                    "rank %d is at offset %" PRIu64 " of the stream \"%s\", but rank %d, which "
                    "shares its key, is at %" PRIu64 ": they have not drawn alike",
                    rank, offset->next, offset->stream, *witness, *next);
    }
    return SEEDD_OK;
}

seedd_status merger_add(struct merger *merger, int32_t rank, const Wire__Offsets *offsets,
                        bool repeated) {
    for (size_t at = 0; at < offsets->n_streams; at++) {
        const Wire__Offset *offset = offsets->streams[at];
        if (!repeated || offset->varies || offset->dormant)
            TRY(add_offset(merger, rank, offset));
    }
    return SEEDD_OK;
}

/* A stream that nobody has used needs no entry, and ranks that stand alike need one offset. */
static void list_stream(const void *node, VISIT visit, void *context) {
    struct merged *merged = *(struct merged *const *)node;
    Wire__SavedStream *stream = &merged->saved;
    if ((visit != postorder && visit != leaf) || stream->reach == 0)
        return;
    size_t alike = 1;
    while (alike < stream->n_offsets && stream->offsets[alike] == stream->offsets[0])
        alike++;
    if (alike == stream->n_offsets || merged->mixed)
        stream->n_offsets = 1;
    if (merged->mixed) {
        stream->n_varies = 0;
        stream->offsets[0] = stream->reach;
    }
    Wire__SavedJob *saved = context;
    saved->streams[saved->n_streams++] = stream;
}

seedd_status merger_encode(struct merger *merger, uint64_t seed, const Wire__Marks *marks,
                           uint8_t **bytes, size_t *size) {
    Wire__SavedJob saved = WIRE__SAVED_JOB__INIT;
    saved.seed = seed;
    saved.marks = marks->marks;
    saved.n_marks = marks->n_marks;
    if (!(saved.streams = calloc(merger->stream_count + 1, sizeof(Wire__SavedStream *))))
        return no_memory();
    twalk_r(merger->by_name, list_stream, &saved);
    seedd_status status = saved_job_encode(&saved, bytes, size);
    free(saved.streams);
    return status;
}

void merger_release(struct merger *merger) {
    tdestroy(merger->by_name, free_merged);
}
