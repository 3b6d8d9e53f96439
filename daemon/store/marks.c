/* Lease marks in this node's database. SQLite's integers are signed, so a mark is stored as its
 * bits and compared only here. */
#include "daemon/jobs/marks.h"

#include <stdlib.h>

#include "daemon/store/database.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/message.h"

/* Binds as many of user, job, seed and lease as the statement has parameters for. */
static seedd_status start(struct query *query, const struct mark_call *call, const char *lease) {
    TRY(query_start(query));
    sqlite3_stmt *statement = query->statement;
    sqlite3_bind_int64(statement, 1, call->uid);
    if (sqlite3_bind_parameter_count(statement) > 1)
        sqlite3_bind_text(statement, 2, call->job, -1, SQLITE_STATIC);
    if (sqlite3_bind_parameter_count(statement) > 2)
        sqlite3_bind_int64(statement, 3, (int64_t)call->seed);
    if (lease)
        sqlite3_bind_text(statement, 4, lease, -1, SQLITE_STATIC);
    return SEEDD_OK;
}

/* 0 if there is no row. */
static seedd_status ask(struct query *query, const struct mark_call *call, const char *lease,
                        uint64_t *answer) {
    bool found;
    TRY(start(query, call, lease));
    TRY(query_next(query, &found));
    *answer = found ? (uint64_t)sqlite3_column_int64(query->statement, 0) : 0;
    sqlite3_reset(query->statement);
    return SEEDD_OK;
}

static seedd_status get_mark(const struct mark_call *call, const char *lease, uint64_t *mark) {
    static struct query get = {
        .sql = "SELECT mark FROM marks WHERE uid = ? AND job = ? AND seed = ? AND lease = ?"};
    return ask(&get, call, lease, mark);
}

static seedd_status put_mark(const struct mark_call *call, const char *lease, uint64_t mark) {
    static struct query put = {.sql = "INSERT INTO marks VALUES (?, ?, ?, ?, ?) ON CONFLICT (uid, "
                                      "job, seed, lease) DO UPDATE SET mark = excluded.mark"};
    TRY(start(&put, call, lease));
    sqlite3_bind_int64(put.statement, 5, (int64_t)mark);
    return query_next(&put, &(bool){false});
}

static seedd_status count_marks(const struct mark_call *call, uint64_t *count) {
    static struct query tally = {
        .sql = "SELECT count(*) FROM marks WHERE uid = ? AND job = ? AND seed = ?"};
    TRY(ask(&tally, call, nullptr, count));
    if (*count > LIMIT_LEASE_NAMES)
        return FAIL(SEEDD_ERROR_LIMIT, "job \"%s\" can have at most %d lease names for a seed",
                    call->job, LIMIT_LEASE_NAMES);
    return SEEDD_OK;
}

/* Marks never expire, so new ones are refused instead. */
static seedd_status check_room(const struct mark_call *call) {
    static struct query size = {.sql = "SELECT bytes FROM mark_bytes WHERE uid = ?"};
    uint64_t bytes;
    TRY(ask(&size, call, nullptr, &bytes));
    if (bytes > LIMIT_USER_MARK_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT,
                    "UID %u would pass the limit of %d bytes of lease marks: drop those of old "
                    "jobs with `seedctl forget --marks`",
                    call->uid, LIMIT_USER_MARK_BYTES);
    return count_marks(call, &(uint64_t){0});
}

static seedd_status reserve_block(void *context) {
    struct mark_call *call = context;
    uint64_t mark;
    TRY(get_mark(call, call->lease, &mark));
    TRY(mark_call_place(call, mark));
    TRY(put_mark(call, call->lease, call->end));
    return mark > 0 ? SEEDD_OK : check_room(call);
}

static void reserve(struct mark_call *call) {
    call->done(call, database_transact(true, reserve_block, call));
}

static seedd_status lift_marks(void *context) {
    const struct mark_call *call = context;
    for (size_t at = 0; at < call->marks->n_marks; at++) {
        const Wire__Mark *wanted = call->marks->marks[at];
        uint64_t mark;
        TRY(get_mark(call, wanted->lease, &mark));
        if (wanted->end > mark)
            TRY(put_mark(call, wanted->lease, wanted->end));
    }
    return check_room(call);
}

static void raise_marks(struct mark_call *call) {
    call->done(call, database_transact(true, lift_marks, call));
}

static seedd_status append_mark(Wire__Marks *marks, sqlite3_stmt *row) {
    Wire__Mark mark = WIRE__MARK__INIT;
    mark.lease = (char *)sqlite3_column_text(row, 0);
    mark.end = (uint64_t)sqlite3_column_int64(row, 1);
    if (!mark.lease || !(marks->marks[marks->n_marks] = message_copy(&mark.base)))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list lease marks");
    marks->n_marks++;
    return SEEDD_OK;
}

static seedd_status list_marks(struct mark_call *call) {
    static struct query list = {.sql = "SELECT lease, mark FROM marks WHERE uid = ? AND job = ? "
                                       "AND seed = ? ORDER BY lease"};
    uint64_t count;
    TRY(count_marks(call, &count));
    call->marks = message_copy(&((Wire__Marks)WIRE__MARKS__INIT).base);
    if (!call->marks || !(call->marks->marks = calloc(count + 1, sizeof(Wire__Mark *))))
        return FAIL(SEEDD_ERROR_MEMORY, "the daemon has no memory to list lease marks");
    TRY(start(&list, call, nullptr));
    seedd_status status;
    bool more;
    while ((status = query_next(&list, &more)) == SEEDD_OK && more &&
           (status = append_mark(call->marks, list.statement)) == SEEDD_OK)
        continue;
    sqlite3_reset(list.statement);
    return status;
}

static void read_marks(struct mark_call *call) {
    call->done(call, list_marks(call));
}

static seedd_status delete_marks(void *call) {
    static struct query delete = {.sql = "DELETE FROM marks WHERE uid = ? AND job = ?"};
    TRY(start(&delete, call, nullptr));
    return query_next(&delete, &(bool){false});
}

static void forget(struct mark_call *call) {
    call->done(call, database_transact(true, delete_marks, call));
}

static seedd_status look_up_seed(struct mark_call *call) {
    static struct query newest = {
        .sql = "SELECT record FROM runs WHERE uid = ? AND name = ? ORDER BY number DESC"};
    TRY(start(&newest, call, nullptr));
    for (bool started = false; !started;) {
        Wire__Run *run;
        TRY(query_next_record(&newest, &wire__run__descriptor, (void **)&run));
        if (!run)
            return FAIL(SEEDD_ERROR_NOT_FOUND,
                        "the daemon knows no run of job \"%s\", so there is no seed to lease from: "
                        "start the job first",
                        call->job);
        started = run->plan && run->state != WIRE__RUN_STATE__RUN_FAILED;
        if (started) {
            call->seed = run->plan->seed;
            call->spans_nodes = run->plan->local_size < run->plan->world_size;
        }
        message_free(run);
    }
    sqlite3_reset(newest.statement);
    return SEEDD_OK;
}

static void find_seed(struct mark_call *call) {
    call->done(call, look_up_seed(call));
}

/* History is where find_seed looks. */
static void note_seed(struct mark_call *call) {
    call->done(call, SEEDD_OK);
}

const struct mark_store database_marks = {.reserve = reserve,
                                          .read = read_marks,
                                          .raise = raise_marks,
                                          .forget = forget,
                                          .find_seed = find_seed,
                                          .note_seed = note_seed};
