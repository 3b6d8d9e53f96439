/* Finds the calling thread's rank. A thread holds a reference on the table that it last used, so
 * another thread may close the job at any moment. */
#include <string.h>

#include "client/generator/objects.h"
#include "proto/error.h"
#include "proto/name.h"

static pthread_mutex_t open_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct stream_table *open_tables;
static _Atomic uint64_t open_changes = 1;

static pthread_key_t release_at_exit;
static bool key_made;

static thread_local struct {
    struct stream_table *table;
    bool bound;            /* else it is the process's only job */
    uint64_t open_changes; /* when `table` was last found right; 0: look again */
} current;

static void hold(struct stream_table *table, bool bound) {
    if (table)
        stream_table_retain(table);
    if (current.table)
        stream_table_release(current.table);
    current.table = table;
    current.bound = bound;
    current.open_changes = 0;
    /* This fails only without memory, and then the thread's end leaks one table. */
    (void)pthread_setspecific(release_at_exit, table);
}

static void release(void *table) {
    (void)table;
    hold(nullptr, false);
}

void stream_table_bind_thread(struct stream_table *table) {
    if (table || current.table)
        hold(table, table);
}

seedd_status binding_add(struct stream_table *table) {
    slow_lock(&open_mutex);
    int error = key_made ? 0 : pthread_key_create(&release_at_exit, release);
    if (!error) {
        key_made = true;
        table->next_open = open_tables;
        open_tables = table;
        open_changes++;
    }
    slow_unlock(&open_mutex);
    if (error)
        return FAIL(SEEDD_ERROR_SYSTEM, "cannot make a thread key: %s", strerror(error));
    stream_table_bind_thread(table);
    return SEEDD_OK;
}

/* The link that points to an open table, else the list's last. */
static struct stream_table **link_to(const struct stream_table *table) {
    struct stream_table **link = &open_tables;
    while (*link && *link != table)
        link = &(*link)->next_open;
    return link;
}

void binding_remove(struct stream_table *table) {
    slow_lock(&open_mutex);
    struct stream_table **link = link_to(table);
    if (*link)
        *link = table->next_open;
    open_changes++;
    slow_unlock(&open_mutex);
    if (current.table == table)
        hold(nullptr, false);
}

static seedd_status find_rank_locked(void) {
    if (!current.bound || !*link_to(current.table)) {
        /* The list is newest first, and jobs that a child joined hide those that it inherited. */
        struct stream_table *newest = open_tables;
        bool alone = newest && (!newest->next_open || newest->next_open->owner != newest->owner);
        stream_table_bind_thread(nullptr);
        if (!alone)
            return FAIL(SEEDD_ERROR_ARGUMENT, "there is no default generator, since %s",
                        newest ? "this process holds several ranks: bind this thread to one, or "
                                 "pass a generator"
                               : "this process has no open job: join one, or pass a generator");
        hold(newest, false);
    }
    current.open_changes = open_changes;
    return SEEDD_OK;
}

static seedd_status find_rank(void) {
    if (current.open_changes == open_changes)
        return SEEDD_OK;
    TRY(fork_watch());
    slow_lock(&open_mutex);
    seedd_status status = find_rank_locked();
    slow_unlock(&open_mutex);
    return status;
}

seedd_status generator_resolve(seedd_generator **generator) {
    if (!*generator) {
        TRY(find_rank());
        *generator = current.table->default_stream;
    }
    return SEEDD_OK;
}

seedd_status generator_find(const char *name, seedd_generator **generator) {
    TRY(name_check(name, "stream"));
    TRY(find_rank());
    *generator = stream_table_find(current.table, name);
    if (!*generator)
        return FAIL(SEEDD_ERROR_NOT_FOUND, "this rank has opened no stream \"%s\"", name);
    return SEEDD_OK;
}
