#include "daemon/store/quota.h"

#include "daemon/config.h"
#include "proto/error.h"

/* SQLite's own cost of a row is counted too. */
#define SIZE(row) "(length(" row ".record) + 32)"
#define OWNER(row) "(SELECT uid FROM runs WHERE number = " row ".run)"

/* A REPLACE fires no delete trigger, and a cascade's finds the run gone: both are counted ahead. */
/* clang-format off */
#define COUNT_TABLE(table)                                                                         \
    "UPDATE usage SET bytes = bytes + (SELECT total(" SIZE(table) ") FROM runs JOIN " table        \
    "  ON run = number WHERE runs.uid = usage.uid);"                                               \
    "CREATE TEMP TRIGGER " table "_in BEFORE INSERT ON " table " BEGIN"                            \
    "  UPDATE usage SET bytes = bytes + " SIZE("new") " - (SELECT total(" SIZE(table) ") FROM "    \
    table " WHERE run = new.run AND rank = new.rank) WHERE uid = " OWNER("new") "; END;"           \
    "CREATE TEMP TRIGGER " table "_out AFTER DELETE ON " table " BEGIN"                            \
    "  UPDATE usage SET bytes = bytes - " SIZE("old") " WHERE uid = " OWNER("old") "; END;"        \
    "CREATE TEMP TRIGGER " table "_of_run_out BEFORE DELETE ON runs BEGIN"                         \
    "  UPDATE usage SET bytes = bytes - (SELECT total(" SIZE(table) ") FROM " table                \
    "  WHERE run = old.number) WHERE uid = old.uid; END;"
/* clang-format on */

/* All of it is temporary, so the count is taken afresh at each start and is no stored format. */
seedd_status quota_start(sqlite3 *database) {
    char *sql = sqlite3_mprintf(
        "CREATE TEMP TABLE usage (uid INTEGER PRIMARY KEY, bytes INTEGER NOT NULL);"
        "INSERT INTO usage SELECT DISTINCT uid, 0 FROM runs;"
        "CREATE TEMP TRIGGER user_in AFTER INSERT ON runs BEGIN"
        "  INSERT OR IGNORE INTO usage VALUES (new.uid, 0); END;"
        "%s%s"
        "CREATE TEMP TRIGGER past_quota BEFORE UPDATE ON usage"
        "  WHEN new.bytes > max(old.bytes, %llu) BEGIN"
        "  SELECT RAISE(ABORT, 'your runs would pass the limit history_bytes = %llu'); END",
        COUNT_TABLE("ranks"), COUNT_TABLE("offsets"), (unsigned long long)config.history_bytes,
        (unsigned long long)config.history_bytes);
    int code = sql ? sqlite3_exec(database, sql, nullptr, nullptr, nullptr) : SQLITE_NOMEM;
    sqlite3_free(sql);
    if (code != SQLITE_OK)
        return FAIL(SEEDD_ERROR_STORAGE, "cannot count users' history: %s", sqlite3_errstr(code));
    return SEEDD_OK;
}

seedd_status quota_make_room(uid_t uid) {
    static struct query drop = {
        .sql = "DELETE FROM runs WHERE number = (SELECT CASE WHEN bytes > ?2 THEN"
               "  (SELECT min(number) FROM runs WHERE uid = ?1 AND NOT live) END"
               "  FROM usage WHERE uid = ?1)"};
    do {
        TRY(query_start(&drop));
        sqlite3_bind_int64(drop.statement, 1, uid);
        sqlite3_bind_int64(drop.statement, 2, (int64_t)config.history_bytes / 2);
        TRY(query_next(&drop, &(bool){false}));
    } while (sqlite3_changes(sqlite3_db_handle(drop.statement)) > 0);
    return SEEDD_OK;
}
