/* What job logic needs from storage; daemon/store implements it. Each user keeps their newest
 * config.history_runs runs, and all that are running. */
#pragma once

#include <sys/types.h>

#include <seedd/status.h>

#include "proto/wire.pb-c.h"

/* Sets the run's number. A running run, with its seed, is on the disk when this returns. */
seedd_status history_add_run(uid_t uid, uint64_t key, Wire__Run *run, const Wire__Rank *ranks,
                             size_t rank_count);
seedd_status history_save_run(const Wire__Run *run);
seedd_status history_save_rank(uint64_t number, const Wire__Rank *rank);

/* Adds a piece of a rank's trace. The first replaces all that the rank had. Past
 * LIMIT_RUN_TRACE_BYTES it fails, and past LIMIT_USER_TRACE_BYTES older runs lose theirs. */
seedd_status history_save_trace(uint64_t number, const Wire__Trace *trace);

/* `*trace` is NULL if there is none; the caller frees it. */
seedd_status history_find_trace(uint64_t number, int32_t rank, uint64_t part, Wire__Trace **trace);

/* `*run` is NULL if there is none; the caller frees it. A `number` of 0 finds the latest, and an
 * empty `name` a run of any job. */
seedd_status history_find_key(uid_t uid, uint64_t key, Wire__Run **run);
seedd_status history_find_name(uid_t uid, const char *name, uint64_t number, Wire__Run **run);

/* The key of the run that still expects the rank that joined with this ticket, or 0. */
seedd_status history_find_ticket(uid_t uid, const Wire__Join *join, uint64_t *key);

/* Owns `record`, also when it fails. It clears `*more` to stop. */
typedef seedd_status history_visitor(void *record, void *context, bool *more);

/* The lowest UID from `first` on that has runs, or -1. */
seedd_status history_next_user(int64_t first, int64_t *uid);

/* Runs come newest first, and ranks in ascending order. */
seedd_status history_visit_runs(uid_t uid, history_visitor *visit, void *context);
seedd_status history_visit_ranks(uint64_t number, int32_t first, history_visitor *visit,
                                 void *context);
