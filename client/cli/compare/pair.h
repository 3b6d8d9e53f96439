/* Compares two courses of one key, by the rule on struct page_point. */
#pragma once

#include "client/cli/compare/course.h"

enum finding_kind {
    FINDING_NONE,

    /* Differences. */
    FINDING_DRAWS,
    FINDING_KEYS,
    FINDING_AXES,
    FINDING_ROWS,
    FINDING_NO_ROWS,

    /* Why something was not compared. `courses[0]` is the one that lacks it. */
    FINDING_BEHIND,
    FINDING_LATE,
    FINDING_NO_SAMPLES,
    FINDING_NOT_KEPT,
    FINDING_UNDIGESTED,
    FINDING_ROWS_UNKNOWN,
    FINDING_UNMATCHED
};

struct row_bounds {
    uint64_t lowest, highest;
};

struct finding {
    enum finding_kind kind;
    const struct course *courses[2];
    uint64_t first_place, last_place;

    /* If it lies in one step: which of its new draws, from 1; and how many each course made. */
    uint32_t first_draw, last_draw, counts[2];
    const Wire__Point *points[2]; /* at `last_draw`, if that draw is known */

    struct row_bounds rows[2]; /* for FINDING_ROWS */

    /* All the courses that it is about; none if it is about the rows of all streams. */
    const struct course *group;
    size_t group_count;
};

/* What may explain steps in which a course drew nothing. */
struct excuses {
    bool late;       /* it may have resumed from a checkpoint */
    bool no_samples; /* other ranks share the batch, and none of its samples may have come by */
};

struct pair_outcome {
    struct finding difference, gap; /* the first of each */
    uint64_t agreed;                /* draws, at least */
};

struct pair_outcome pair_compare(const struct course *const courses[2],
                                 const struct excuses excuses[2]);

/* Orders findings by time, as far as that is known. */
int finding_compare(const void *left, const void *right);
