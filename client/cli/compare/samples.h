/* Compares which samples were drawn for in each step, over all streams. It complements the
 * digests, which hold no row ids. */
#pragma once

#include "client/cli/compare/compare.h"

/* Both add at most one difference and one gap to `result`, which has the streams' findings. */

/* Finds a data-parallel rank that passed a step without drawing for a sample, unlike its peers. */
seedd_status samples_check(const struct traced_run *run, struct comparison *result);

/* Finds the first step whose lowest or highest row differs. */
seedd_status samples_diff(const struct traced_run runs[2], struct comparison *result);
