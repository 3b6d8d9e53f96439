#include "client/cli/compare/samples.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "proto/error.h"
#include "proto/plan.h"

/* Walks through the steps of some ranks' spans, which may overlap. */
struct sweep {
    const Wire__RowSpan **spans; /* ascending; those before `begun` that last come first */
    size_t count, begun, lasting;
};

struct step_rows {
    bool drew;
    struct row_bounds bounds;
    uint64_t until; /* the next step at which a span begins or ends */
};

static uint64_t end_of(const Wire__RowSpan *span) {
    return page_step_of(span->step) + page_step_of(span->steps);
}

static int compare_spans(const void *left, const void *right) {
    return COMPARE_NUMBERS((*(const Wire__RowSpan *const *)left)->step,
                           (*(const Wire__RowSpan *const *)right)->step);
}

static seedd_status sweep_start(struct sweep *sweep, const struct traced_rank *ranks,
                                int32_t count) {
    size_t spans = 1;
    for (int32_t at = 0; at < count; at++)
        spans += ranks[at].first_piece->n_rows;
    if (!(sweep->spans = calloc(spans, sizeof(Wire__RowSpan *))))
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to compare the rows of %zu steps", spans);
    for (int32_t at = 0; at < count; at++) {
        for (size_t span = 0; span < ranks[at].first_piece->n_rows; span++)
            sweep->spans[sweep->count++] = ranks[at].first_piece->rows[span];
    }
    qsort(sweep->spans, sweep->count, sizeof(Wire__RowSpan *), compare_spans);
    return SEEDD_OK;
}

static struct step_rows sweep_to(struct sweep *sweep, uint64_t step) {
    while (sweep->begun < sweep->count && sweep->spans[sweep->begun]->step <= step)
        sweep->spans[sweep->lasting++] = sweep->spans[sweep->begun++];
    struct step_rows rows = {.bounds.lowest = UINT64_MAX, .until = UINT64_MAX};
    if (sweep->begun < sweep->count)
        rows.until = sweep->spans[sweep->begun]->step;
    for (size_t at = sweep->lasting; at-- > 0;) {
        const Wire__RowSpan *span = sweep->spans[at];
        if (end_of(span) <= step) {
            sweep->spans[at] = sweep->spans[--sweep->lasting];
            continue;
        }
        uint64_t shift = (step - span->step) * span->stride;
        rows.drew = true;
        rows.bounds.lowest = MIN(rows.bounds.lowest, span->lowest + shift);
        rows.bounds.highest = MAX(rows.bounds.highest, span->highest + shift);
        rows.until = MIN(rows.until, end_of(span));
    }
    return rows;
}

/* Says whether to stop. */
typedef bool step_judge(uint64_t step, const struct step_rows rows[2], void *context);

/* Within a span the rows move evenly, so its first two steps speak for the rest. */
static seedd_status judge_steps(const struct traced_rank *const sides[2], const int32_t counts[2],
                                uint64_t step, uint64_t end, step_judge *judge, void *context) {
    struct sweep sweeps[2] = {};
    seedd_status status = sweep_start(&sweeps[0], sides[0], counts[0]);
    if (status == SEEDD_OK)
        status = sweep_start(&sweeps[1], sides[1], counts[1]);
    for (uint64_t changes = step; status == SEEDD_OK && step < end;) {
        const struct step_rows rows[] = {sweep_to(&sweeps[0], step), sweep_to(&sweeps[1], step)};
        if (judge(step, rows, context))
            break;
        bool first = step == changes;
        changes = MIN(rows[0].until, rows[1].until);
        step = first ? step + 1 : changes;
    }
    free(sweeps[0].spans);
    free(sweeps[1].spans);
    return status;
}

/* The steps whose rows are all in the rank's trace. */
struct window {
    uint64_t first, end;
};

static struct window narrow(struct window window, const struct traced_rank *rank) {
    const Wire__Trace *piece = rank->first_piece;
    /* Its predecessor may have drawn in the step at which it began. */
    if (piece->replaced)
        window.first = MAX(window.first, piece->n_rows ? piece->rows[0]->step + 1 : UINT64_MAX);
    if (piece->n_rows >= PAGE_ROW_SPANS)
        window.end = MIN(window.end, piece->rows[PAGE_ROW_SPANS - 1]->step);
    return window;
}

static struct finding about_samples(enum finding_kind kind, const struct comparison *result,
                                    uint64_t step, int first_side) {
    return (struct finding){.kind = kind,
                            .courses = {&result->absent[first_side], &result->absent[!first_side]},
                            .first_place = step,
                            .last_place = step,
                            .group = result->absent};
}

/* A draw from a stream that never seeks puts a rank back at step 0. */
static uint64_t steps_passed(const struct traced_rank *rank) {
    uint64_t step = page_step_of(rank->first_piece->step);
    return (step ? step : rank->extent.last) + rank->extent.finished;
}

struct absence {
    const struct traced_rank *pair[2];
    uint64_t step;
    int32_t idle, busy;
};

static bool note_absence(uint64_t step, const struct step_rows rows[2], void *context) {
    struct absence *absence = context;
    if (rows[0].drew == rows[1].drew)
        return false;
    absence->step = step;
    absence->idle = absence->pair[rows[0].drew]->first_piece->rank;
    absence->busy = absence->pair[rows[1].drew]->first_piece->rank;
    return true;
}

/* Along other axes a rank may hold layers that draw nothing. */
static uint32_t data_axes(const Wire__Plan *plan) {
    uint32_t axes = 0;
    for (size_t axis = 0; axis < plan->n_mesh; axis++)
        axes |= (uint32_t)(strncmp(plan->mesh[axis]->name, "dp", 2) == 0) << axis;
    return axes;
}

/* Every rank is compared with the furthest of its group. */
static seedd_status check_group(const struct traced_run *run, uint32_t axes, int32_t leader,
                                struct absence *absence) {
    int32_t size = plan_group_size(run->plan, axes);
    const struct traced_rank *furthest = nullptr;
    for (int32_t at = 0; at < size; at++) {
        const struct traced_rank *rank =
            &run->ranks[plan_group_member(run->plan, axes, leader, at)];
        if (rank->first_piece && (!furthest || steps_passed(rank) > steps_passed(furthest)))
            furthest = rank;
    }
    for (int32_t at = 0; furthest && at < size; at++) {
        const struct traced_rank *rank =
            &run->ranks[plan_group_member(run->plan, axes, leader, at)];
        if (!rank->first_piece || rank == furthest)
            continue;
        struct window window = {0, MIN(steps_passed(rank), absence->step)};
        window = narrow(narrow(window, rank), furthest);
        absence->pair[0] = furthest;
        absence->pair[1] = rank;
        TRY(judge_steps(absence->pair, (int32_t[]){1, 1}, window.first, window.end, note_absence,
                        absence));
    }
    return SEEDD_OK;
}

seedd_status samples_check(const struct traced_run *run, struct comparison *result) {
    uint32_t axes = data_axes(run->plan);
    struct absence absence = {.step = UINT64_MAX};
    for (int32_t rank = 0; rank < run->plan->world_size; rank++) {
        if (plan_group_position(run->plan, axes, rank) == 0)
            TRY(check_group(run, axes, rank, &absence));
    }
    if (absence.step == UINT64_MAX)
        return SEEDD_OK;
    result->absent[0].rank = absence.idle;
    result->absent[1].rank = absence.busy;
    findings_add(&result->differences, about_samples(FINDING_NO_ROWS, result, absence.step, 0));
    return SEEDD_OK;
}

struct row_search {
    struct comparison *result;
    struct finding found;
};

/* A step in which only one run drew is the streams' to judge. */
static bool note_other_rows(uint64_t step, const struct step_rows rows[2], void *context) {
    struct row_search *search = context;
    if (!rows[0].drew || !rows[1].drew)
        return false;
    struct row_bounds a = rows[0].bounds, b = rows[1].bounds;
    if (a.highest == PAGE_ROWS_UNKNOWN || b.highest == PAGE_ROWS_UNKNOWN) {
        if (search->found.kind == FINDING_NONE)
            search->found = about_samples(FINDING_ROWS_UNKNOWN, search->result, step,
                                          a.highest != PAGE_ROWS_UNKNOWN);
        return false;
    }
    if (a.lowest == b.lowest && a.highest == b.highest)
        return false;
    search->found = about_samples(FINDING_ROWS, search->result, step, 0);
    search->found.rows[0] = a;
    search->found.rows[1] = b;
    return true;
}

static bool has_rewound(const struct traced_run *run) {
    for (size_t at = 0; at < run->course_count; at++) {
        const Wire__Point *latest = course_latest(&run->courses[at]);
        if (latest && latest->lap > 0)
            return true;
    }
    return false;
}

seedd_status samples_diff(const struct traced_run runs[2], struct comparison *result) {
    /* The rows of a step add up over all ranks, and over every time that a run was in it. */
    bool partial = result->gaps.count > result->unmatched;
    if (runs[0].unread_count > 0 || runs[1].unread_count > 0 ||
        (partial && (has_rewound(&runs[0]) || has_rewound(&runs[1]))))
        return SEEDD_OK;
    uint64_t lasts[] = {runs[0].extent.last, runs[1].extent.last};
    struct window window = {partial, MIN(lasts[0], lasts[1]) + (lasts[0] == lasts[1])};
    for (const struct traced_run *run = runs; run < runs + 2; run++) {
        for (int32_t at = 0; at < run->plan->world_size; at++) {
            window = narrow(window, &run->ranks[at]);
            if (!run->ranks[at].extent.finished)
                window.end = MIN(window.end, steps_passed(&run->ranks[at]));
        }
    }
    struct row_search search = {.result = result};
    TRY(judge_steps((const struct traced_rank *[]){runs[0].ranks, runs[1].ranks},
                    (int32_t[]){runs[0].plan->world_size, runs[1].plan->world_size}, window.first,
                    window.end, note_other_rows, &search));
    findings_add(search.found.kind == FINDING_ROWS ? &result->differences : &result->gaps,
                 search.found);
    return SEEDD_OK;
}
