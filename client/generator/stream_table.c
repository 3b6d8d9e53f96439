#include "client/generator/stream_table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "client/generator/objects.h"
#include "proto/error.h"
#include "proto/name.h"

enum {
    FIRST_BUCKET_COUNT = 16
};

static seedd_generator **bucket_of(const struct stream_table *table, const char *name) {
    return &table->buckets[XXH3_64bits(name, strlen(name)) & (table->bucket_count - 1)];
}

seedd_generator *stream_table_look_up(const struct stream_table *table, const char *name) {
    seedd_generator *stream = *bucket_of(table, name);
    while (stream && strcmp(stream->name, name) != 0)
        stream = stream->next_in_bucket;
    return stream;
}

static void insert(struct stream_table *table, seedd_generator *stream) {
    seedd_generator **bucket = bucket_of(table, stream->name);
    stream->next_in_bucket = *bucket;
    *bucket = stream;
}

/* Empties the buckets into one list. */
static seedd_generator *unlink_all(struct stream_table *table) {
    seedd_generator *list = nullptr;
    for (uint32_t bucket = 0; bucket < table->bucket_count; bucket++) {
        for (seedd_generator *stream; (stream = table->buckets[bucket]); list = stream) {
            table->buckets[bucket] = stream->next_in_bucket;
            stream->next_in_bucket = list;
        }
    }
    return list;
}

static seedd_status grow(struct stream_table *table) {
    uint32_t count = table->bucket_count ? 2 * table->bucket_count : FIRST_BUCKET_COUNT;
    seedd_generator **buckets = calloc(count, sizeof(seedd_generator *));
    if (!buckets)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for %u streams", count);
    seedd_generator *list = unlink_all(table);
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    for (seedd_generator *next; list; list = next) {
        next = list->next_in_bucket;
        insert(table, list);
    }
    return SEEDD_OK;
}

seedd_status stream_table_add(struct stream_table *table, const char *name, unsigned varies,
                              seedd_generator **added) {
    uint32_t name_bytes = (uint32_t)strlen(name);
    if (table->stream_count == LIMIT_STREAMS)
        return FAIL(SEEDD_ERROR_LIMIT, "a rank can have at most %d streams", LIMIT_STREAMS);
    if (name_bytes > LIMIT_STREAM_NAME_BYTES - table->name_bytes)
        return FAIL(SEEDD_ERROR_LIMIT, "the names of a rank's streams can have %d bytes in all",
                    LIMIT_STREAM_NAME_BYTES);
    if (table->stream_count == table->bucket_count)
        TRY(grow(table));
    TRY(generator_allocate(table->seed, name, table, varies, added));
    seedd_generator *stream = *added;
    if (table->offsets_lost)
        position_hold(&stream->position);
    stream->shared = true;
    stream->mutex = &table->mutex;
    stream->owner = table->owner;
    stream->point.stream = table->stream_count;
    if (table->recorder.page && table->owner == fork_generation)
        recorder_add_stream(&table->recorder, table->stream_count, table->name_bytes, name, varies,
                            stream->position.key);
    insert(table, stream);
    table->stream_count++;
    table->name_bytes += name_bytes;
    return SEEDD_OK;
}

static seedd_status fill_table(struct stream_table *table,
                               const struct stream_table_config *config) {
    for (size_t axis = 0; axis < config->axis_count; axis++) {
        char *name = strdup(config->mesh[axis].name);
        if (!name)
            return FAIL(SEEDD_ERROR_MEMORY, "no memory for the mesh");
        table->axes[table->axis_count++] =
            (struct key_axis){name, (uint64_t)config->coordinates[axis]};
    }
    TRY(recorder_open(&table->recorder));
    TRY(stream_table_add(table, DEFAULT_STREAM, (1U << table->axis_count) - 1,
                         &table->default_stream));
    return binding_add(table);
}

seedd_status stream_table_create(const struct stream_table_config *config,
                                 struct stream_table **table) {
    *table = nullptr;
    if (config->axis_count > LIMIT_MESH_AXES)
        return FAIL(SEEDD_ERROR_LIMIT, "a mesh can have at most %d axes", LIMIT_MESH_AXES);
    TRY(fork_watch());
    struct stream_table *made = malloc(sizeof *made);
    if (!made)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory for a job's streams");
    *made = (struct stream_table){.owner = fork_generation,
                                  .references = 1,
                                  .index_mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .seed = config->seed,
                                  .hook_mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .on_seek = config->on_seek,
                                  .context = config->context};
    seedd_status status = fill_table(made, config);
    if (status == SEEDD_OK)
        *table = made;
    else
        stream_table_close(made);
    return status;
}

void stream_table_close(struct stream_table *table) {
    if (!table)
        return;
    binding_remove(table);
    if (table->owner == fork_generation) {
        pthread_mutex_lock(&table->hook_mutex);
        table->on_seek = nullptr;
        pthread_mutex_unlock(&table->hook_mutex);
    }
    slow_lock(&table->index_mutex);
    quick_lock(&table->mutex);
    struct recorder recorder = table->recorder;
    table->recorder.page = nullptr;
    quick_unlock(&table->mutex);
    if (recorder.page)
        recorder_close(&recorder);
    slow_unlock(&table->index_mutex);
    stream_table_release(table);
}

void stream_table_retain(struct stream_table *table) {
    table->references++;
}

void stream_table_release(struct stream_table *table) {
    if (--table->references > 0)
        return;
    for (seedd_generator *list = unlink_all(table), *next; list; list = next) {
        next = list->next_in_bucket;
        free(list);
    }
    for (size_t axis = 0; axis < table->axis_count; axis++)
        free((char *)table->axes[axis].name);
    free(table->buckets);
    free(table);
}

int stream_table_page(const struct stream_table *table) {
    return table->recorder.fd;
}

seedd_generator *stream_table_default(struct stream_table *table) {
    return table->default_stream;
}

void stream_table_report_seek(struct stream_table *table) {
    pthread_mutex_lock(&table->hook_mutex);
    if (table->on_seek)
        table->on_seek(table->context);
    pthread_mutex_unlock(&table->hook_mutex);
}

struct axis_list {
    char text[256];
};

static struct axis_list list_axes(const struct stream_table *table, unsigned mask) {
    struct axis_list list = {""};
    for (size_t axis = 0; axis < table->axis_count; axis++) {
        size_t used = strlen(list.text);
        if (mask >> axis & 1)
            (void)snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? ", " : "",
                           table->axes[axis].name);
    }
    return list;
}

static seedd_status find_axes(const struct stream_table *table, const char *const *names,
                              size_t count, unsigned *mask) {
    if (count > 0 && !names)
        return FAIL(SEEDD_ERROR_ARGUMENT, "varies is NULL, but its count is %zu", count);
    for (size_t at = 0; at < count; at++) {
        TRY(name_check(names[at], "axis"));
        size_t axis = 0;
        while (axis < table->axis_count && strcmp(table->axes[axis].name, names[at]) != 0)
            axis++;
        if (axis == table->axis_count)
            return FAIL(SEEDD_ERROR_ARGUMENT, "the mesh has no axis \"%s\", only [%s]", names[at],
                        list_axes(table, ~0U).text);
        if (*mask >> axis & 1)
            return FAIL(SEEDD_ERROR_ARGUMENT, "varies names the axis \"%s\" twice", names[at]);
        *mask |= 1U << axis;
    }
    return SEEDD_OK;
}

seedd_generator *stream_table_find(struct stream_table *table, const char *name) {
    slow_lock(&table->index_mutex);
    seedd_generator *stream = stream_table_look_up(table, name);
    if (stream && stream->dormant)
        stream = nullptr;
    slow_unlock(&table->index_mutex);
    return stream;
}

seedd_status stream_table_open(struct stream_table *table, const char *name,
                               const char *const *varies, size_t varies_count,
                               seedd_generator **generator) {
    TRY(generator_check_result(generator, "generator"));
    *generator = nullptr;
    TRY(name_check(name, "stream"));
    unsigned mask = 0;
    TRY(find_axes(table, varies, varies_count, &mask));

    slow_lock(&table->index_mutex);
    seedd_generator *stream = stream_table_look_up(table, name);
    seedd_status status = stream ? SEEDD_OK : stream_table_add(table, name, mask, &stream);
    if (status == SEEDD_OK && stream->dormant)
        stream_wake(stream, mask);
    slow_unlock(&table->index_mutex);
    TRY(status);
    if (stream->varies != mask)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the stream \"%s\" already varies over [%s], not [%s]",
                    name, list_axes(table, stream->varies).text, list_axes(table, mask).text);
    stream_table_retain(table);
    stream->handles++;
    *generator = stream;
    return SEEDD_OK;
}
