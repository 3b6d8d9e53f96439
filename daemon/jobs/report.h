/* Answers questions about the peer's own jobs, from memory and from history. */
#pragma once

#include "daemon/jobs/peer.h"

seedd_status report_status(struct peer *peer);
seedd_status report_jobs(struct peer *peer);

/* This node's reply to a `show` or `trace`, for the caller to send and free. */
seedd_status report_piece(struct user *user, const Wire__Show *show, bool traces,
                          Wire__Reply **reply);

/* The run that is asked about, if it is still joining. */
const struct run *report_find_joining(const struct user *user, const Wire__Show *show);
