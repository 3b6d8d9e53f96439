/* A job's latest run, whose seed workers lease from: the last that the store heard of, so no clock
 * decides. Its record goes with the run's other keys, unless the job has lease marks. */
#pragma once

#include "daemon/cluster/key.h"
#include "daemon/cluster/kv.h"
#include "proto/wire.pb-c.h"

struct latest_keys {
    struct key record, marks;
};

struct latest_keys latest_keys(uid_t uid, const char *job);

/* Writes the record of a run that has its Span. It borrows from both. */
struct change latest_change(const struct latest_keys *keys, const Wire__Run *run);

/* Tells the store of a run that has its Span, or of its new seed, even if the run ends meanwhile.
 */
void latest_publish(uid_t uid, const Wire__Run *run);

/* A later run of the job has been published by other means. */
void latest_withdraw(uid_t uid, const char *job);

/* The stored record, or that of a run on this node which is about to replace it; NULL if there is
 * neither. `live` is the job's newest running run here, or NULL. */
const Wire__Run *latest_choose(uid_t uid, const char *job, const Wire__Run *stored,
                               const Wire__Run *live);
