#include "daemon/jobs/history.h"
#include "daemon/jobs/state_store.h"
#include "daemon/store/database.h"
#include "proto/error.h"

static seedd_status start_for_rank(struct query *query, uint64_t run, int32_t rank) {
    TRY(query_start(query));
    sqlite3_bind_int64(query->statement, 1, (int64_t)run);
    sqlite3_bind_int(query->statement, 2, rank);
    return SEEDD_OK;
}

seedd_status store_save_offsets(uint64_t run, int32_t rank, const uint8_t *packed, size_t bytes) {
    static struct query save = {.sql = "REPLACE INTO offsets VALUES (?, ?, ?)"};
    TRY(start_for_rank(&save, run, rank));
    sqlite3_bind_blob64(save.statement, 3, packed, bytes, SQLITE_STATIC);
    return query_next(&save, &(bool){false});
}

seedd_status store_find_offsets(uint64_t run, int32_t rank, Wire__Offsets **offsets) {
    static struct query find = {.sql = "SELECT record FROM offsets WHERE run = ? AND rank = ?"};
    *offsets = nullptr;
    TRY(start_for_rank(&find, run, rank));
    TRY(query_next_record(&find, &wire__offsets__descriptor, (void **)offsets));
    sqlite3_reset(find.statement);
    return SEEDD_OK;
}

seedd_status store_drop_offsets(uint64_t run, int32_t rank) {
    static struct query drop = {.sql = "DELETE FROM offsets WHERE run = ? AND rank = ?"};
    TRY(start_for_rank(&drop, run, rank));
    return query_next(&drop, &(bool){false});
}

static seedd_status save_run(void *run) {
    return history_save_run(run);
}

seedd_status store_save_seed(const Wire__Run *run) {
    return database_transact(true, save_run, (void *)run);
}

struct deletion {
    uid_t uid;
    const char *job;
    uint64_t count;
};

static seedd_status delete_runs(void *context) {
    static struct query delete = {.sql = "DELETE FROM runs WHERE uid = ? AND name = ?"};
    struct deletion *deletion = context;
    TRY(query_start(&delete));
    sqlite3_bind_int64(delete.statement, 1, deletion->uid);
    sqlite3_bind_text(delete.statement, 2, deletion->job, -1, SQLITE_STATIC);
    TRY(query_next(&delete, &(bool){false}));
    deletion->count = sqlite3_changes(sqlite3_db_handle(delete.statement));
    return SEEDD_OK;
}

seedd_status store_forget_runs(uid_t uid, const char *job, uint64_t *count) {
    struct deletion deletion = {uid, job, 0};
    TRY(database_transact(true, delete_runs, &deletion));
    *count = deletion.count;
    return SEEDD_OK;
}
