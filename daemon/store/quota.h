/* Bounds the bytes of each user's rank records and offsets by config.history_bytes. Triggers keep
 * the count and refuse a write that would pass it, whichever statement makes the write. */
#pragma once

#include <sys/types.h>

#include "daemon/store/database.h"

seedd_status quota_start(sqlite3 *database);

/* Drops the user's oldest ended runs until half the quota is free for the running ones. */
seedd_status quota_make_room(uid_t uid);
