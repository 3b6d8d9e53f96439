/* Shows a whole job on any node. The asking node puts a question in the run's news, and every other
 * answers with a report on its ranks; one that finishes leaves its last reports behind. A node that
 * does not answer in 2 seconds has its ranks shown as unknown, and no traces. */
#pragma once

#include "daemon/cluster/span.h"

/* A `show` or `trace` request. On success it answers the peer, at once or later. */
seedd_status survey_request(struct peer *peer, const Wire__Show *show, bool traces);
void survey_on_close(const struct peer *peer);

void survey_answer(struct span *span, const Cluster__Question *question, int64_t revision);
void survey_leave_reports(const struct span *span);
