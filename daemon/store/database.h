/* The daemon's one SQLite connection: its lock, schema, statements and transactions. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <sqlite3.h>

#include <seedd/status.h>

/* Refuses a database that is in use, damaged, newer or another program's, and leaves it as it is.
 */
seedd_status database_open(const char *folder);
void database_close(void);

/* A statement that is prepared once. Define it static, with only `sql` set. */
struct query {
    const char *sql;
    sqlite3_stmt *statement;
};

/* Makes the statement ready for its parameters. */
seedd_status query_start(struct query *query);

/* Steps to the next row. After the last, or a failure, the statement is reset. */
seedd_status query_next(struct query *query, bool *has_row);

/* The same, and unpacks the row's first column for the caller to free. NULL after the last row. */
seedd_status query_next_record(struct query *query, const ProtobufCMessageDescriptor *type,
                               void **record);

/* Runs `work` in one transaction. A durable one is on the disk when this returns. Any other
 * write survives the daemon's death, but perhaps not a power cut. */
seedd_status database_transact(bool durable, seedd_status (*work)(void *context), void *context);
