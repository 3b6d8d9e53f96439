/* One rank's named streams, and the shared page that shows them to the daemon. It knows no socket.
 */
#pragma once

#include <seedd/generator.h>
#include <seedd/job.h>

#include "proto/wire.pb-c.h"

struct stream_table;

struct stream_table_config {
    uint64_t seed;
    const seedd_axis *mesh; /* copied */
    const int32_t *coordinates;
    size_t axis_count;

    /* Called at every seek, never in a forked child or after close, so that the job can register
     * again with a restarted daemon. It must not block. */
    void (*on_seek)(void *context);
    void *context;
};

/* Also makes the table a candidate for the default generator, and binds it to this thread. */
seedd_status stream_table_create(const struct stream_table_config *config,
                                 struct stream_table **table);

/* Open generators keep what they need alive. */
void stream_table_close(struct stream_table *table);

/* The sealed memfd, laid out as proto/page.h says. The table owns it. */
int stream_table_page(const struct stream_table *table);

seedd_status stream_table_open(struct stream_table *table, const char *name,
                               const char *const *varies, size_t varies_count,
                               seedd_generator **generator);

seedd_generator *stream_table_default(struct stream_table *table);

/* The next four are only for the process that made the table, while it is open. The caller frees
 * `*offsets`, also after a failure. */
seedd_status stream_table_offsets(struct stream_table *table, Wire__Offsets **offsets);

/* Adds the listed streams that are missing, unopened, so that restoring cannot fail. */
seedd_status stream_table_prepare(struct stream_table *table, const Wire__Offsets *offsets);

/* Takes the seed and offsets. Streams that are not listed start afresh. */
void stream_table_restore(struct stream_table *table, const Wire__Offsets *offsets);

/* Takes the seed, and keeps the offsets. */
void stream_table_rekey(struct stream_table *table, uint64_t seed);

/* NULL unbinds. */
void stream_table_bind_thread(struct stream_table *table);
