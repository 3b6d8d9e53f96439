/* The part of a join that crosses nodes when the caller lends collectives. The ranks compare plans,
 * settle the seed and find out which of them share a daemon; then each joins its own daemon; last,
 * all hear whether all succeeded. */
#pragma once

#include "client/broadcast/call.h"

/* Starts a call among all ranks. After a success, call_end follows whatever else fails. */
seedd_status lent_join_begin(struct call *call, seedd_job *job);

/* Completes the job's plan, for the daemon that its session has chosen. */
seedd_status lent_join_settle(struct call *call);

/* Shares the outcome of joining the daemon, and returns that of the whole join. */
seedd_status lent_join_end(struct call *call, seedd_status status);
