/* Compares the ranks of one run, or two runs. It is a function of their traces alone. */
#pragma once

#include "client/cli/compare/pair.h"

struct findings {
    struct finding *items; /* earliest first; at most one for each key */
    size_t count;
};

static inline void findings_add(struct findings *findings, struct finding finding) {
    if (finding.kind != FINDING_NONE)
        findings->items[findings->count++] = finding;
}

struct comparison {
    struct findings differences, gaps;
    uint64_t streams; /* keys that were compared */
    uint64_t draws;   /* on which they agreed, at least */
    size_t unmatched; /* of the gaps, those that only the meshes cause */
    struct course *courses;
    struct course
        absent[2]; /* with no `stream`: for a run that never drew from one, and for rows */
};

/* `count` is 1 for the ranks of a run, or 2. The runs have their courses, and must outlive the
 * result. Release that also after a failure. */
seedd_status compare_runs(const struct traced_run *runs, int count, struct comparison *result);
void comparison_release(struct comparison *comparison);
