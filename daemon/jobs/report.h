/* Answers questions about the peer's own jobs, from memory and from history. */
#pragma once

#include "daemon/jobs/peer.h"

seedd_status report_status(struct peer *peer);
seedd_status report_jobs(struct peer *peer);
seedd_status report_show(struct peer *peer, const Wire__Show *show);
seedd_status report_trace(struct peer *peer, const Wire__Show *show);
