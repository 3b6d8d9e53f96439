/* Reads and replaces the offsets of all of a rank's streams at once. */
#include <sys/param.h>

#include "client/generator/objects.h"
#include "proto/saved_job.h"

#define FOR_EACH_STREAM(stream, table)                                                             \
    for (uint32_t bucket = 0; bucket < (table)->bucket_count; bucket++)                            \
        for ((stream) = (table)->buckets[bucket]; (stream); (stream) = (stream)->next_in_bucket)

static void lock_all(struct stream_table *table) {
    slow_lock(&table->index_mutex);
    quick_lock(&table->mutex);
}

static void unlock_all(struct stream_table *table) {
    quick_unlock(&table->mutex);
    slow_unlock(&table->index_mutex);
}

static struct page_stream *shown_at(const seedd_generator *stream) {
    return &stream->table->recorder.page->streams[stream->point.stream];
}

static void show(const seedd_generator *stream) {
    if (!stream->table->recorder.page || stream->owner != fork_generation)
        return;
    struct page_stream *shown = shown_at(stream);
    /* Its digests would otherwise pass for those of the new key. */
    if (stream->point.count > 0 && shown->key[0] != stream->position.key.low)
        shown->undigested = 1;
    shown->varies = (uint16_t)stream->varies;
    shown->key[0] = stream->position.key.low;
    shown->key[1] = stream->position.key.high;
    shown->offset = stream->position.offset;
}

static void rekey(seedd_generator *stream, uint64_t seed) {
    stream->position.seed = seed;
    stream->position.key = position_start(stream, seed).key;
    show(stream);
}

static void move_to(seedd_generator *stream, uint64_t offset, bool stepped) {
    if (stepped)
        position_enter_step(&stream->position, offset / SEEDD_OFFSETS_PER_STEP);
    stream->position.offset = offset;
    show(stream);
}

void stream_wake(seedd_generator *stream, unsigned varies) {
    quick_lock(stream->mutex);
    stream->dormant = false;
    if (stream->varies != varies) {
        stream->varies = varies;
        rekey(stream, stream->position.seed);
        if (!stream->table->offsets_lost)
            move_to(stream, stream->saved_reach, stream->position.bound == BOUND_STEP);
    }
    quick_unlock(stream->mutex);
}

void stream_table_rekey(struct stream_table *table, uint64_t seed) {
    lock_all(table);
    table->seed = seed;
    seedd_generator *stream;
    FOR_EACH_STREAM(stream, table) {
        rekey(stream, seed);
    }
    unlock_all(table);
}

static seedd_status list_offsets(const struct stream_table *table, Wire__Offsets **offsets) {
    if (table->offsets_lost)
        return FAIL(SEEDD_ERROR_STATE, "this rank replaced one whose offsets are unknown, so the "
                                       "job must load saved state before it can save any");
    TRY(offsets_create(table->stream_count, offsets));
    (*offsets)->seed = table->seed;
    seedd_generator *stream;
    FOR_EACH_STREAM(stream, table) {
        Wire__Offset offset = WIRE__OFFSET__INIT;
        offset.stream = stream->name;
        offset.varies = stream->varies;
        offset.next = stream->position.offset;
        offset.reach = MAX(shown_at(stream)->reach, offset.next);
        offset.stepped = stream->position.bound == BOUND_STEP;
        offset.dormant = stream->dormant;
        TRY(offsets_append(*offsets, &offset));
    }
    return SEEDD_OK;
}

seedd_status stream_table_offsets(struct stream_table *table, Wire__Offsets **offsets) {
    *offsets = nullptr;
    lock_all(table);
    seedd_status status = list_offsets(table, offsets);
    unlock_all(table);
    return status;
}

seedd_status stream_table_prepare(struct stream_table *table, const Wire__Offsets *offsets) {
    seedd_status status = SEEDD_OK;
    slow_lock(&table->index_mutex);
    for (size_t at = 0; status == SEEDD_OK && at < offsets->n_streams; at++) {
        const char *name = offsets->streams[at]->stream;
        seedd_generator *stream = stream_table_look_up(table, name);
        if (!stream && (status = stream_table_add(table, name, 0, &stream)) == SEEDD_OK)
            stream->dormant = true;
    }
    slow_unlock(&table->index_mutex);
    return status;
}

static void restore_stream(seedd_generator *stream, const Wire__Offset *offset) {
    if (stream->dormant) {
        stream->varies = offset->varies & ((1U << stream->table->axis_count) - 1);
        rekey(stream, stream->position.seed);
    }
    stream->saved_reach = shown_at(stream)->reach = offset->reach;
    move_to(stream, stream->varies == offset->varies ? offset->next : offset->reach,
            offset->stepped);
}

void stream_table_restore(struct stream_table *table, const Wire__Offsets *offsets) {
    lock_all(table);
    table->seed = offsets->seed;
    table->recorder.page->header.offsets_lost = table->offsets_lost = offsets->lost;
    seedd_generator *stream;
    FOR_EACH_STREAM(stream, table) {
        stream->position = position_start(stream, table->seed);
        if (offsets->lost)
            position_hold(&stream->position);
        stream->saved_reach = shown_at(stream)->reach = 0;
        show(stream);
    }
    for (size_t at = 0; at < offsets->n_streams; at++)
        restore_stream(stream_table_look_up(table, offsets->streams[at]->stream),
                       offsets->streams[at]);
    unlock_all(table);
}
