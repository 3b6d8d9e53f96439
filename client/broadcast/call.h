/* One rank's side of one collective call.
 *
 * A call is a series of gathers, each of which can carry a failure in place of its data. A rank
 * that fails anywhere goes straight to call_end, whose gather meets whichever one the others reach
 * next. So all ranks learn of the failure at once, and all have made the same number of gathers. */
#pragma once

#include <seedd/broadcast.h>

#include "client/job/exchange.h"
#include "proto/error.h"

struct call {
    seedd_job *job;
    const char *purpose;
    seedd_broadcast_options options;
    struct group group;
    double deadline;
    bool writing; /* bytes have begun to move */
    bool ended;   /* a gather has failed, or has told of a failure */
};

/* How long a wait may make no progress before the rank asks after the others. */
#define CALL_STALL_SECONDS 0.1

#define OUT_OF_MEMORY() FAIL(SEEDD_ERROR_MEMORY, "out of memory while comparing or sending tensors")

/* call_end follows, even after a failure. */
seedd_status call_begin(struct call *call, seedd_job *job, const char *purpose,
                        const seedd_broadcast_options *options);

/* Shares `status` with the group, and returns the outcome of the whole call. */
seedd_status call_end(struct call *call, seedd_status status);

static inline int32_t call_rank(const struct call *call, int32_t position) {
    return call->group.ranks[position];
}

static inline seedd_status call_out_of_step(const struct call *call, int32_t position) {
    return FAIL(SEEDD_ERROR_PROTOCOL, "rank %d is at another step of the %s",
                call_rank(call, position), call->purpose);
}

/* exchange_gather, failing if any rank has. The result needs releasing only after a success. */
seedd_status call_gather(struct call *call, struct exchange_part mine, int descriptor,
                         struct exchange_result *result);

/* Tells the others that this rank is still at work, and hears whether one has failed. They answer
 * from the same function or from call_wait_together, so none of them may be blocked on this rank
 * anywhere else. */
seedd_status call_report_stall(struct call *call);

typedef seedd_status call_condition(void *context, bool *met);

/* Waits until `condition` is met on every rank; NULL is met at once. `work` names it in errors. */
seedd_status call_wait_together(struct call *call, const char *work, call_condition *condition,
                                void *context);

/* Waits for this rank alone, but reports each stall, under the rule of call_report_stall. */
seedd_status call_wait_reporting(struct call *call, const char *work, call_condition *condition,
                                 void *context);

/* Waits without a gather, so it notices a dead rank, but not one that has failed and lives. */
seedd_status call_wait_alone(struct call *call, const char *work, call_condition *condition,
                             void *context);
