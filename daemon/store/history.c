#include "daemon/jobs/history.h"

#include <stdlib.h>

#include "daemon/config.h"
#include "daemon/store/database.h"
#include "daemon/store/quota.h"
#include "proto/error.h"
#include "proto/limits.h"
#include "proto/message.h"

enum {
    /* A user's traces are added up only when a run's grow past a multiple of this. */
    TRACE_AUDIT_BYTES = 256 << 10
};

/* The statement's first parameter is the record. */
static seedd_status write_record(struct query *query, const ProtobufCMessage *record) {
    size_t bytes;
    uint8_t *packed = message_pack(record, &bytes);
    if (!packed)
        return SEEDD_ERROR_MEMORY;
    sqlite3_bind_blob64(query->statement, 1, packed, bytes, free);
    return query_next(query, &(bool){false});
}

/* The statement's first column is the record, and for a run its second is the number. */
static seedd_status read_records(struct query *query, const ProtobufCMessageDescriptor *type,
                                 history_visitor *visit, void *context) {
    sqlite3_stmt *statement = query->statement;
    seedd_status status;
    bool more;
    while ((status = query_next(query, &more)) == SEEDD_OK && more) {
        const uint8_t *packed = sqlite3_column_blob(statement, 0);
        void *record =
            protobuf_c_message_unpack(type, nullptr, sqlite3_column_bytes(statement, 0), packed);
        Wire__Run *run = type == &wire__run__descriptor ? record : nullptr;
        if (!record || (run && !run->plan)) {
            message_free(record);
            status = FAIL(SEEDD_ERROR_STORAGE, "the daemon's database holds a damaged record");
            break;
        }
        if (run)
            run->number = sqlite3_column_int64(statement, 1);
        status = visit(record, context, &more);
        if (status != SEEDD_OK || !more)
            break;
    }
    sqlite3_reset(statement);
    return status;
}

seedd_status history_save_rank(uint64_t number, const Wire__Rank *rank) {
    static struct query save = {.sql = "REPLACE INTO ranks (record, run, rank) VALUES (?, ?, ?)"};
    TRY(query_start(&save));
    sqlite3_bind_int64(save.statement, 2, (int64_t)number);
    sqlite3_bind_int(save.statement, 3, rank->rank);
    return write_record(&save, &rank->base);
}

static seedd_status expire_runs(uid_t uid) {
    static struct query expire = {
        .sql = "DELETE FROM runs WHERE uid = ?1 AND NOT live AND number <= "
               "(SELECT number FROM runs WHERE uid = ?1 ORDER BY number DESC LIMIT 1 OFFSET ?2)"};
    TRY(query_start(&expire));
    sqlite3_bind_int64(expire.statement, 1, uid);
    sqlite3_bind_int64(expire.statement, 2, (int64_t)config.history_runs);
    return query_next(&expire, &(bool){false});
}

struct addition {
    uid_t uid;
    uint64_t key;
    const Wire__Run *run;
    const Wire__Rank *ranks;
    size_t rank_count;
    uint64_t number;
};

static seedd_status add(void *context) {
    static struct query insert = {
        .sql = "INSERT INTO runs (record, uid, name, key, live) VALUES (?, ?, ?, ?, ?)"};
    struct addition *addition = context;
    TRY(quota_make_room(addition->uid));
    TRY(query_start(&insert));
    sqlite3_bind_int64(insert.statement, 2, addition->uid);
    sqlite3_bind_text(insert.statement, 3, addition->run->plan->name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert.statement, 4, (int64_t)addition->key);
    sqlite3_bind_int(insert.statement, 5, addition->run->state == WIRE__RUN_STATE__RUN_RUNNING);
    TRY(write_record(&insert, &addition->run->base));
    addition->number = sqlite3_last_insert_rowid(sqlite3_db_handle(insert.statement));
    for (size_t at = 0; at < addition->rank_count; at++)
        TRY(history_save_rank(addition->number, &addition->ranks[at]));
    return expire_runs(addition->uid);
}

seedd_status history_add_run(uid_t uid, uint64_t key, Wire__Run *run, const Wire__Rank *ranks,
                             size_t rank_count) {
    struct addition addition = {uid, key, run, ranks, rank_count, 0};
    TRY(database_transact(run->state == WIRE__RUN_STATE__RUN_RUNNING, add, &addition));
    run->number = addition.number;
    return SEEDD_OK;
}

seedd_status history_save_run(const Wire__Run *run) {
    static struct query save = {.sql = "UPDATE runs SET record = ?, live = ? WHERE number = ?"};
    TRY(query_start(&save));
    sqlite3_bind_int(save.statement, 2, run->state == WIRE__RUN_STATE__RUN_RUNNING);
    sqlite3_bind_int64(save.statement, 3, (int64_t)run->number);
    return write_record(&save, &run->base);
}

/* The statement takes a run's number and a value, and may give a number. */
static seedd_status run_on_number(struct query *query, uint64_t number, int64_t value,
                                  int64_t *result) {
    TRY(query_start(query));
    sqlite3_bind_int64(query->statement, 1, (int64_t)number);
    sqlite3_bind_int64(query->statement, 2, value);
    for (bool has_row = true; has_row;) {
        TRY(query_next(query, &has_row));
        if (has_row && result)
            *result = sqlite3_column_int64(query->statement, 0);
    }
    return SEEDD_OK;
}

struct trace_addition {
    uint64_t number;
    const Wire__Trace *trace;
};

static seedd_status add_trace(void *context) {
    static struct query clear = {.sql = "DELETE FROM traces WHERE run = ? AND rank = ?"};
    static struct query insert = {.sql = "INSERT INTO traces (record, run, rank, part) "
                                         "VALUES (?, ?, ?, ?)"};
    static struct query count = {.sql = "SELECT trace_bytes + ?2 FROM runs WHERE number = ?1"};
    static struct query expire = {
        .sql = "DELETE FROM traces WHERE run != ?1 AND run IN (SELECT number FROM ("
               "SELECT number, sum(trace_bytes) OVER (ORDER BY number DESC) AS total FROM runs "
               "WHERE uid = (SELECT uid FROM runs WHERE number = ?1)) WHERE total > ?2)"};
    const struct trace_addition *addition = context;
    const Wire__Trace *trace = addition->trace;
    uint64_t number = addition->number;
    int64_t bytes = (int64_t)protobuf_c_message_get_packed_size(&trace->base);
    int64_t total = 0;
    if (trace->part == 0)
        TRY(run_on_number(&clear, number, trace->rank, nullptr));
    TRY(run_on_number(&count, number, bytes, &total));
    if (total > LIMIT_RUN_TRACE_BYTES)
        return FAIL(SEEDD_ERROR_LIMIT, "a run's traces may have %d bytes", LIMIT_RUN_TRACE_BYTES);
    TRY(query_start(&insert));
    sqlite3_bind_int64(insert.statement, 2, (int64_t)number);
    sqlite3_bind_int(insert.statement, 3, trace->rank);
    sqlite3_bind_int64(insert.statement, 4, (int64_t)trace->part);
    TRY(write_record(&insert, &trace->base));
    if (total / TRACE_AUDIT_BYTES == (total - bytes) / TRACE_AUDIT_BYTES)
        return SEEDD_OK;
    return run_on_number(&expire, number, LIMIT_USER_TRACE_BYTES, nullptr);
}

seedd_status history_save_trace(uint64_t number, const Wire__Trace *trace) {
    return database_transact(false, add_trace, &(struct trace_addition){number, trace});
}

static seedd_status take_first(void *record, void *context, bool *more) {
    *(void **)context = record;
    *more = false;
    return SEEDD_OK;
}

seedd_status history_find_key(uid_t uid, uint64_t key, Wire__Run **run) {
    static struct query find = {
        .sql = "SELECT record, number FROM runs WHERE uid = ? AND key = ? ORDER BY number DESC"};
    *run = nullptr;
    TRY(query_start(&find));
    sqlite3_bind_int64(find.statement, 1, uid);
    sqlite3_bind_int64(find.statement, 2, (int64_t)key);
    return read_records(&find, &wire__run__descriptor, take_first, run);
}

seedd_status history_find_name(uid_t uid, const char *name, uint64_t number, Wire__Run **run) {
    static struct query find = {
        .sql = "SELECT record, number FROM runs WHERE uid = ? AND ? IN ('', name) "
               "AND ? IN (0, number) ORDER BY number DESC"};
    *run = nullptr;
    TRY(query_start(&find));
    sqlite3_bind_int64(find.statement, 1, uid);
    sqlite3_bind_text(find.statement, 2, name, -1, SQLITE_STATIC);
    sqlite3_bind_int64(find.statement, 3, (int64_t)number);
    return read_records(&find, &wire__run__descriptor, take_first, run);
}

seedd_status history_find_ticket(uid_t uid, const Wire__Join *join, uint64_t *key) {
    static struct query find = {.sql =
                                    "SELECT ranks.record, key FROM runs JOIN ranks ON run = number "
                                    "WHERE uid = ? AND name = ? AND rank = ? ORDER BY number DESC"};
    TRY(query_start(&find));
    sqlite3_bind_int64(find.statement, 1, uid);
    sqlite3_bind_text(find.statement, 2, join->plan->name, -1, SQLITE_STATIC);
    sqlite3_bind_int(find.statement, 3, join->rank);
    for (*key = 0; *key == 0;) {
        Wire__Rank *rank;
        TRY(query_next_record(&find, &wire__rank__descriptor, (void **)&rank));
        if (!rank)
            return SEEDD_OK;
        if (rank->ticket == join->ticket && rank->state != WIRE__RANK_STATE__RANK_LEFT &&
            rank->state != WIRE__RANK_STATE__RANK_DEAD)
            *key = (uint64_t)sqlite3_column_int64(find.statement, 1);
        message_free(rank);
    }
    sqlite3_reset(find.statement);
    return SEEDD_OK;
}

seedd_status history_next_user(int64_t first, int64_t *uid) {
    static struct query find = {.sql = "SELECT uid FROM runs WHERE uid >= ? ORDER BY uid LIMIT 1"};
    TRY(query_start(&find));
    sqlite3_bind_int64(find.statement, 1, first);
    bool found;
    TRY(query_next(&find, &found));
    *uid = found ? sqlite3_column_int64(find.statement, 0) : -1;
    sqlite3_reset(find.statement);
    return SEEDD_OK;
}

seedd_status history_find_trace(uint64_t number, int32_t rank, uint64_t part, Wire__Trace **trace) {
    static struct query find = {
        .sql = "SELECT record FROM traces WHERE run = ? AND rank = ? AND part = ?"};
    *trace = nullptr;
    TRY(query_start(&find));
    sqlite3_bind_int64(find.statement, 1, (int64_t)number);
    sqlite3_bind_int(find.statement, 2, rank);
    sqlite3_bind_int64(find.statement, 3, (int64_t)part);
    return read_records(&find, &wire__trace__descriptor, take_first, trace);
}

seedd_status history_visit_runs(uid_t uid, history_visitor *visit, void *context) {
    static struct query list = {
        .sql = "SELECT record, number FROM runs WHERE uid = ? ORDER BY number DESC"};
    TRY(query_start(&list));
    sqlite3_bind_int64(list.statement, 1, uid);
    return read_records(&list, &wire__run__descriptor, visit, context);
}

seedd_status history_visit_ranks(uint64_t number, int32_t first, history_visitor *visit,
                                 void *context) {
    static struct query list = {
        .sql = "SELECT record FROM ranks WHERE run = ? AND rank >= ? ORDER BY rank"};
    TRY(query_start(&list));
    sqlite3_bind_int64(list.statement, 1, (int64_t)number);
    sqlite3_bind_int(list.statement, 2, first);
    return read_records(&list, &wire__rank__descriptor, visit, context);
}
