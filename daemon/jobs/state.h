/* The daemon's part in saving, loading and forgetting a job's state. A request names its run by
 * key or name, so it needs no rank. Success means that the peer gets an answer. */
#pragma once

#include "daemon/jobs/peer.h"

seedd_status state_read_marks(struct peer *peer, const Wire__SeededJob *job);
seedd_status state_raise_marks(struct peer *peer, const Wire__SeededJob *job);
seedd_status state_adopt_seed(struct peer *peer, const Wire__Adopt *adopt);
seedd_status state_inherit(struct peer *peer, const Wire__Resume *rank);
seedd_status state_export(struct peer *peer, const Wire__Export *export);
seedd_status state_forget(struct peer *peer, const Wire__Forget *forget);
