#include "daemon/store/database.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "daemon/store/quota.h"
#include "proto/error.h"
#include "proto/folder.h"
#include "proto/private_folder.h"

enum {
    /* For a daemon that is still exiting. */
    LOCK_WAIT_MS = 2000,
    CHECKPOINT_PAGES = 1000
};

/* Entry i takes the schema from version i to i + 1. Add entries; never edit one. */
static const char *const migrations[] = {
    "CREATE TABLE migrations (version INTEGER PRIMARY KEY, applied INTEGER NOT NULL);"
    "CREATE TABLE runs (number INTEGER PRIMARY KEY AUTOINCREMENT, uid INTEGER NOT NULL,"
    "  name TEXT NOT NULL, key INTEGER NOT NULL, live INTEGER NOT NULL,"
    "  trace_bytes INTEGER NOT NULL DEFAULT 0, record BLOB NOT NULL);"
    "CREATE TABLE traces (run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,"
    "  rank INTEGER NOT NULL, part INTEGER NOT NULL, record BLOB NOT NULL,"
    "  PRIMARY KEY (run, rank, part));"
    "CREATE TRIGGER trace_added AFTER INSERT ON traces BEGIN"
    "  UPDATE runs SET trace_bytes = trace_bytes + length(new.record) WHERE number = new.run; END;"
    "CREATE TRIGGER trace_dropped AFTER DELETE ON traces BEGIN"
    "  UPDATE runs SET trace_bytes = trace_bytes - length(old.record) WHERE number = old.run; END;"
    "CREATE INDEX runs_of_user ON runs (uid);"
    "CREATE TABLE marks (uid INTEGER NOT NULL, job TEXT NOT NULL, seed INTEGER NOT NULL,"
    "  lease TEXT NOT NULL, mark INTEGER NOT NULL, PRIMARY KEY (uid, job, seed, lease))"
    "  WITHOUT ROWID;"
    "CREATE TABLE mark_bytes (uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
    "CREATE TRIGGER mark_added AFTER INSERT ON marks BEGIN INSERT INTO mark_bytes"
    "  VALUES (new.uid, 32 + length(CAST(new.job || new.lease AS BLOB)))"
    "  ON CONFLICT (uid) DO UPDATE SET bytes = bytes + excluded.bytes; END;"
    "CREATE TRIGGER mark_deleted AFTER DELETE ON marks BEGIN UPDATE mark_bytes"
    "  SET bytes = bytes - 32 - length(CAST(old.job || old.lease AS BLOB)) WHERE uid = old.uid; "
    "END;"
    "CREATE TABLE offsets (run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,"
    "  rank INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (run, rank));"
    "CREATE TABLE ranks (run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,"
    "  rank INTEGER NOT NULL, record BLOB NOT NULL, PRIMARY KEY (run, rank));",
};
static const int schema_version = sizeof migrations / sizeof *migrations;

static sqlite3 *database;

/* The kernel may drop the pages of a failed sync, and a killed daemon may have left some unsynced.
 * Recovery stops at such a hole in the log, so nothing durable may be written after it. */
static bool log_in_doubt;

static seedd_status failure(void) {
    log_in_doubt |= sqlite3_errcode(database) == SQLITE_IOERR;
    if (sqlite3_errcode(database) == SQLITE_BUSY)
        return FAIL(SEEDD_ERROR_STORAGE, "another daemon is using the database");
    return FAIL(SEEDD_ERROR_STORAGE, "the daemon's database failed: %s", sqlite3_errmsg(database));
}

static seedd_status execute(const char *sql) {
    return sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK ? SEEDD_OK
                                                                               : failure();
}

seedd_status query_start(struct query *query) {
    if (query->statement)
        sqlite3_reset(query->statement);
    else if (sqlite3_prepare_v2(database, query->sql, -1, &query->statement, nullptr) != SQLITE_OK)
        return failure();
    return SEEDD_OK;
}

seedd_status query_next(struct query *query, bool *has_row) {
    int code = sqlite3_step(query->statement);
    *has_row = code == SQLITE_ROW;
    if (*has_row)
        return SEEDD_OK;
    seedd_status status = code == SQLITE_DONE ? SEEDD_OK : failure();
    sqlite3_reset(query->statement);
    return status;
}

seedd_status query_next_record(struct query *query, const ProtobufCMessageDescriptor *type,
                               void **record) {
    bool has_row;
    *record = nullptr;
    TRY(query_next(query, &has_row));
    if (!has_row)
        return SEEDD_OK;
    const uint8_t *packed = sqlite3_column_blob(query->statement, 0);
    if (sqlite3_errcode(database) != SQLITE_NOMEM)
        *record = protobuf_c_message_unpack(type, nullptr,
                                            sqlite3_column_bytes(query->statement, 0), packed);
    if (*record)
        return SEEDD_OK;
    sqlite3_reset(query->statement);
    return FAIL(SEEDD_ERROR_STORAGE, "the daemon cannot read a record of its database");
}

/* In place of SQLite's own checkpoints, which keep their failures to themselves. */
static int after_commit(void *unused, sqlite3 *connection, const char *name, int log_pages) {
    (void)unused;
    if (log_pages >= CHECKPOINT_PAGES && sqlite3_wal_checkpoint(connection, name) != SQLITE_OK)
        log_in_doubt = true;
    return SQLITE_OK;
}

static seedd_status begin(bool durable) {
    if (durable && log_in_doubt) {
        if (sqlite3_wal_checkpoint_v2(database, nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr,
                                      nullptr))
            return failure();
        log_in_doubt = false;
    }
    return execute(durable ? "PRAGMA synchronous = FULL; BEGIN" : "BEGIN");
}

seedd_status database_transact(bool durable, seedd_status (*work)(void *context), void *context) {
    seedd_status status = begin(durable);
    if (status == SEEDD_OK)
        status = work(context);
    if (status == SEEDD_OK)
        status = execute("COMMIT");
    if (!sqlite3_get_autocommit(database))
        sqlite3_exec(database, "ROLLBACK", nullptr, nullptr, nullptr);
    sqlite3_exec(database, "PRAGMA synchronous = NORMAL", nullptr, nullptr, nullptr);
    return status;
}

static seedd_status ask_number(const char *sql, int *answer) {
    struct query query = {.sql = sql};
    TRY(query_start(&query));
    bool has_row;
    seedd_status status = query_next(&query, &has_row);
    *answer = has_row ? sqlite3_column_int(query.statement, 0) : 0;
    sqlite3_finalize(query.statement);
    return status;
}

/* Only reads. */
static seedd_status inspect(int *version) {
    int sound, tables, ours;
    TRY(ask_number("SELECT quick_check = 'ok' FROM pragma_quick_check(1)", &sound));
    if (!sound)
        return FAIL(SEEDD_ERROR_STORAGE, "the database is damaged");
    TRY(ask_number("SELECT count(*) FROM sqlite_master", &tables));
    TRY(ask_number("SELECT count(*) FROM sqlite_master WHERE name = 'migrations'", &ours));
    *version = 0;
    if (ours)
        TRY(ask_number("SELECT max(version) FROM migrations", version));
    if (tables > 0 && *version < 1)
        return FAIL(SEEDD_ERROR_STORAGE, "the database is not seedd's");
    if (*version > schema_version)
        return FAIL(SEEDD_ERROR_STORAGE,
                    "the database has schema version %d, newer than the %d of seedd " SEEDD_VERSION,
                    *version, schema_version);
    return SEEDD_OK;
}

static seedd_status migrate(void *from_version) {
    for (int version = *(int *)from_version; version < schema_version; version++) {
        char record[128];
        snprintf(record, sizeof record, "INSERT INTO migrations VALUES (%d, strftime('%%s'))",
                 version + 1);
        TRY(execute(migrations[version]));
        TRY(execute(record));
    }
    return execute("UPDATE runs SET live = 0 WHERE live");
}

static seedd_status prepare(const char *path) {
    /* SQLite would let others read it, and it gives its log the same mode. */
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return FAIL(SEEDD_ERROR_STORAGE, "%s", strerror(errno));
    close(file);
    if (sqlite3_open_v2(path, &database, SQLITE_OPEN_READWRITE, nullptr) != SQLITE_OK)
        return failure();
    sqlite3_busy_timeout(database, LOCK_WAIT_MS);
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    /* With an exclusive lock the log needs no shared memory, so it works on NFS too. */
    TRY(execute("PRAGMA locking_mode = EXCLUSIVE"));
    int version;
    TRY(inspect(&version));
    sqlite3_db_config(database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    TRY(execute("PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY"));
    sqlite3_wal_hook(database, after_commit, nullptr);
    log_in_doubt = version > 0;
    TRY(database_transact(true, migrate, &version));
    return quota_start(database);
}

seedd_status database_open(const char *folder) {
    TRY(folder_create(folder, 0700));
    char path[PATH_MAX + 16];
    snprintf(path, sizeof path, "%s/" DATABASE_NAME, folder);
    seedd_status status = prepare(path);
    if (status == SEEDD_OK)
        return SEEDD_OK;
    database_close();
    return FAIL(status, "cannot use %s: %s", path, seedd_error_message());
}

void database_close(void) {
    for (sqlite3_stmt *statement; database && (statement = sqlite3_next_stmt(database, nullptr));)
        sqlite3_finalize(statement);
    sqlite3_close(database);
    database = nullptr;
}
