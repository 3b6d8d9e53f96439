/* One rank's named streams, and the shared page that shows them to the daemon. It knows no socket.
 */
#pragma once

#include <seedd/generator.h>
#include <seedd/job.h>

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

/* NULL unbinds. */
void stream_table_bind_thread(struct stream_table *table);
