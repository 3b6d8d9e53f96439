/* What generators and stream tables hold, for the files of this folder. */
#pragma once

#include "client/generator/generator.h"
#include "client/generator/lock.h"
#include "client/generator/recorder.h"
#include "client/generator/stream_table.h"
#include "client/torch_cpu/engine.h"
#include "proto/error.h"

#define DEFAULT_STREAM "default"

/* What ends a generator's offsets. The numbers are part of saved state. */
enum bound {
    BOUND_NONE = 0, /* only the width of an offset */
    BOUND_STEP = 1,
    BOUND_LEASE = 2
};

/* All that saved state holds. */
struct position {
    uint64_t seed;
    struct stream_key key;
    uint64_t offset;
    uint64_t first, end; /* the offsets that it may take: first <= offset <= end */
    enum bound bound;
};

struct seedd_generator {
    /* Guards `position`, `pinned`, `device` and `point`. A job's streams share their table's. */
    quick_mutex *mutex;
    quick_mutex own_mutex;
    uint32_t owner; /* the only fork generation that may move the offset; 0: any */
    struct position position;
    bool pinned;
    seedd_device device;

    struct stream_table
        *table;      /* for a job's stream, and for a clone of one, which needs its mesh */
    unsigned varies; /* bit i: axis i of that mesh */

    /* A job's stream belongs to its table, and all its handles are this one object. */
    bool shared;
    _Atomic uint64_t handles;
    seedd_generator *next_in_bucket;
    struct page_point point;
    bool dormant;         /* it came from saved state, and has not been opened since */
    uint64_t saved_reach; /* where it starts if it is then opened with other axes */

    struct torch_part {
        pthread_mutex_t mutex;
        struct torch_engine *engine;
    } *torch; /* NULL for Philox */

    char name[];
};

struct stream_table {
    quick_mutex mutex;
    uint32_t owner;           /* the fork generation that made it */
    struct recorder recorder; /* `page` changes under both `mutex` and `index_mutex` */
    _Atomic uint64_t references;
    seedd_generator *default_stream;

    struct key_axis axes[LIMIT_MESH_AXES];
    size_t axis_count;

    pthread_mutex_t index_mutex; /* guards this group */
    uint64_t seed;
    bool offsets_lost; /* it replaced a rank whose offsets nobody knew */
    seedd_generator **buckets;
    uint32_t bucket_count, stream_count, name_bytes;

    pthread_mutex_t hook_mutex; /* never touched in a forked child */
    void (*on_seek)(void *context);
    void *context;

    struct stream_table *next_open; /* binding.c's */
};

static inline seedd_status generator_check_result(const void *result, const char *name) {
    return result ? SEEDD_OK : FAIL(SEEDD_ERROR_ARGUMENT, "the result `%s` is NULL", name);
}

/* generator.c: a Philox generator at offset 0 that owns itself. It takes no reference on `table`.
 */
seedd_status generator_allocate(uint64_t seed, const char *name, struct stream_table *table,
                                unsigned varies, seedd_generator **generator);

struct position position_start(const seedd_generator *generator, uint64_t seed);

/* position.c. A change between these two is whole in a forked child, and shows on the page. */
seedd_status position_begin_change(seedd_generator *generator);
void position_end_change(seedd_generator *generator);
struct position position_of(seedd_generator *generator);

void position_enter_step(struct position *position, uint64_t step);

/* Allows no advancing draw until the next seek or set_offset. */
void position_hold(struct position *position);

/* offsets.c: opens a dormant stream, under the table's index_mutex. */
void stream_wake(seedd_generator *stream, unsigned varies);

/* stream_table.c. The first two need the index_mutex. */
seedd_generator *stream_table_look_up(const struct stream_table *table, const char *name);
seedd_status stream_table_add(struct stream_table *table, const char *name, unsigned varies,
                              seedd_generator **added);
void stream_table_retain(struct stream_table *table);
void stream_table_release(struct stream_table *table);
seedd_generator *stream_table_find(struct stream_table *table, const char *name);
void stream_table_report_seek(struct stream_table *table);

/* binding.c: the open tables, among which a NULL generator is resolved. */
seedd_status binding_add(struct stream_table *table);
void binding_remove(struct stream_table *table);

/* Fails if the generator is pinned to another device. */
seedd_status position_check_device(seedd_generator *generator, seedd_device device);
