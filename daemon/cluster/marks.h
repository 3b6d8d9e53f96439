/* Lease marks in the shared store, so that leases are disjoint across the cluster. */
#pragma once

#include "daemon/jobs/marks.h"

extern const struct mark_store cluster_marks;
