#include "client/cli/compare/pair.h"

#define FOREVER UINT64_MAX

/* What a course did from some place on, in steps that are all alike. */
struct stretch {
    enum {
        DREW,
        IDLE,
        UNKNOWN, /* its marks were left out */
        AHEAD    /* it has not come so far */
    } kind;
    uint64_t until;
    uint64_t past;            /* at the place; for UNKNOWN, at its beginning */
    const Wire__Point *point; /* for DREW */
};

struct walker {
    const struct course *course;
    bool shares_batch;
    uint64_t resumed; /* the step at which it seems to have resumed; or 0 */
    bool finished;    /* it will draw no more, and did not merely stop early */
    size_t next;      /* the first span that has not been passed */
    uint64_t past;    /* after those that have */
};

static uint64_t past_at(const Wire__Point *span, uint64_t place) {
    uint64_t first = point_place(span);
    return span->past + page_steps_digest(span->step_digest, first, place - first);
}

static struct stretch walk_to(struct walker *walker, uint64_t place) {
    const struct course *course = walker->course;
    for (; walker->next < course->span_count + (course->open != nullptr); walker->next++) {
        const Wire__Point *span =
            walker->next < course->span_count ? course->spans[walker->next] : course->open;
        if (place < point_place(span))
            return (struct stretch){span->past == walker->past ? IDLE : UNKNOWN, point_place(span),
                                    walker->past, nullptr};
        if (place < point_end(span))
            return (struct stretch){DREW, point_end(span), past_at(span, place), span};
        walker->past = past_at(span, point_end(span));
    }
    return (struct stretch){walker->finished ? IDLE : AHEAD, FOREVER, walker->past, nullptr};
}

/* Keeps the first. */
static void note_gap(struct pair_outcome *outcome, enum finding_kind kind,
                     const struct walker walkers[2], int lacking, uint64_t place, uint32_t draw) {
    if (outcome->gap.kind == FINDING_NONE)
        outcome->gap =
            (struct finding){.kind = kind,
                             .courses = {walkers[lacking].course, walkers[!lacking].course},
                             .first_place = place,
                             .last_place = place,
                             .first_draw = draw,
                             .last_draw = draw};
}

/* The first point that the course has after `count` draws of a step, whose last point is `end`. */
static const Wire__Point *point_after(const struct course *course, uint64_t place, uint32_t count,
                                      const Wire__Point *end) {
    size_t low = 0;
    for (size_t high = course->inside_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const Wire__Point *point = course->inside[middle];
        if (point_place(point) < place || (point_place(point) == place && point->count <= count))
            low = middle + 1;
        else
            high = middle;
    }
    const Wire__Point *point = low < course->inside_count ? course->inside[low] : nullptr;
    if (point && point_place(point) == place && point->count <= end->count)
        return point;
    return end->count > count ? end : nullptr;
}

/* The offsets of its step that were passed without a new draw. */
static uint64_t skipped(const Wire__Point *point) {
    return point->offset % (1 << PAGE_STEP_SHIFT) + 1 - point->count;
}

/* For a step whose last points are unlike. Says whether that is a difference. */
static bool search_step(const struct walker walkers[2], const struct stretch now[2], uint64_t place,
                        struct pair_outcome *outcome) {
    /* A stream that does not seek resumes in the middle of a step. */
    int later = skipped(now[1].point) > skipped(now[0].point);
    if (place < walkers[later].resumed && skipped(now[later].point) > skipped(now[!later].point)) {
        note_gap(outcome, FINDING_LATE, walkers, later, place, 1);
        return false;
    }
    struct finding *found = &outcome->difference;
    uint32_t agreed = 0;
    for (uint32_t passed = 0; found->last_draw == 0;) {
        const Wire__Point *a = point_after(walkers[0].course, place, passed, now[0].point);
        const Wire__Point *b = point_after(walkers[1].course, place, passed, now[1].point);
        if (!a || !b)
            break;
        passed = a->count == b->count ? a->count : (a->count > b->count ? a : b)->count - 1;
        if (a->count == b->count && a->step_digest == b->step_digest)
            agreed = a->count;
        else if (a->count == b->count)
            found->last_draw = a->count;
    }
    outcome->agreed += agreed;
    int fewer = now[1].point->count < now[0].point->count;
    if (found->last_draw == 0 && !now[fewer].point->steps && !walkers[fewer].finished) {
        note_gap(outcome, FINDING_BEHIND, walkers, fewer, place, agreed + 1);
        return false;
    }
    found->first_draw = agreed + 1;
    if (found->last_draw == 0)
        found->last_draw = now[fewer].point->count + 1;
    return true;
}

/* For a step in which only one drew. Says whether that is a difference. */
static bool judge_idle(const struct walker walkers[2], const struct stretch now[2], uint64_t place,
                       struct pair_outcome *outcome) {
    int idle = !now[1].point;
    const struct walker *walker = &walkers[idle];
    uint64_t resumed = walker->resumed;
    bool late = place < resumed;
    if (late && now[0].until > resumed && now[1].until > resumed) {
        /* The stretch goes on past what that excuses. */
        note_gap(outcome, FINDING_LATE, walkers, idle, place, 1);
        outcome->difference.first_place = outcome->difference.last_place = resumed;
        late = false;
    }
    if (late || (walker->shares_batch && !now[!idle].point->rowless)) {
        note_gap(outcome, late ? FINDING_LATE : FINDING_NO_SAMPLES, walkers, idle, place, 1);
        return false;
    }
    outcome->difference.first_draw = outcome->difference.last_draw = 1;
    return true;
}

/* Both are known, up to `until`. Says whether they differ. */
static bool compare_stretches(const struct walker walkers[2], const struct stretch now[2],
                              uint64_t place, uint64_t until, struct pair_outcome *outcome) {
    const Wire__Point *a = now[0].point, *b = now[1].point;
    if (a && b && a->count == b->count && a->step_digest == b->step_digest) {
        outcome->agreed += a->count * (until - place);
        return false;
    }
    struct finding *found = &outcome->difference;
    found->first_place = found->last_place = place;
    if (!(a && b ? search_step(walkers, now, place, outcome)
                 : (a || b) && judge_idle(walkers, now, place, outcome)))
        return false;
    for (int at = 0; at < 2; at++) {
        const Wire__Point *end = now[at].point;
        const Wire__Point *point =
            end ? point_after(walkers[at].course, found->first_place, found->last_draw - 1, end)
                : nullptr;
        found->counts[at] = end ? end->count : 0;
        if (point && point->draw && point->count == found->last_draw &&
            point_place(point) == found->first_place)
            found->points[at] = point;
    }
    return true;
}

/* Steps whose marks were left out. The next `past` that both have speaks for them. */
struct doubt {
    bool open;
    int lacking;
    uint64_t since;
    uint64_t disparity; /* of `past` before them */
};

/* Says whether the doubted steps hold a difference. */
static bool settle(const struct walker walkers[2], const struct stretch now[2], uint64_t place,
                   const struct doubt *doubt, struct pair_outcome *outcome) {
    if (now[0].past - now[1].past == doubt->disparity)
        return false;
    for (int at = 0; at < 2; at++) {
        const struct walker *walker = &walkers[at];
        const Wire__Point *other = course_latest(walkers[!at].course);
        if ((walker->shares_batch && other && !other->rowless) || doubt->since < walker->resumed) {
            note_gap(outcome, FINDING_NOT_KEPT, walkers, doubt->lacking, doubt->since, 1);
            return false;
        }
    }
    outcome->difference.first_place = doubt->since;
    outcome->difference.last_place = place - 1;
    return true;
}

struct pair_outcome pair_compare(const struct course *const courses[2],
                                 const struct excuses excuses[2]) {
    struct pair_outcome outcome = {.difference.courses = {courses[0], courses[1]}};
    struct walker walkers[2];
    for (int at = 0; at < 2; at++) {
        struct extent own = courses[at]->extent, other = courses[!at]->extent;
        bool resumed = excuses[at].late && own.resumed > 1 && own.resumed > other.resumed;
        walkers[at] = (struct walker){.course = courses[at],
                                      .shares_batch = excuses[at].no_samples,
                                      .resumed = resumed ? own.resumed : 0,
                                      .finished = own.finished && own.last >= other.last};
    }
    struct doubt doubt = {};
    for (uint64_t place = 0, until; place != FOREVER; place = until) {
        const struct stretch now[] = {walk_to(&walkers[0], place), walk_to(&walkers[1], place)};
        until = now[0].until < now[1].until ? now[0].until : now[1].until;
        if (now[0].kind == AHEAD || now[1].kind == AHEAD) {
            int behind = now[1].kind == AHEAD;
            if (doubt.open)
                note_gap(&outcome, FINDING_NOT_KEPT, walkers, doubt.lacking, doubt.since, 1);
            if (now[!behind].point || until != FOREVER)
                note_gap(&outcome, FINDING_BEHIND, walkers, behind, place, 1);
            break;
        }
        if (now[0].kind == UNKNOWN || now[1].kind == UNKNOWN) {
            if (!doubt.open)
                doubt =
                    (struct doubt){true, now[1].kind == UNKNOWN, place, now[0].past - now[1].past};
            continue;
        }
        if ((doubt.open && settle(walkers, now, place, &doubt, &outcome)) ||
            compare_stretches(walkers, now, place, until, &outcome)) {
            outcome.difference.kind = FINDING_DRAWS;
            break;
        }
        doubt.open = false;
    }
    return outcome;
}

int finding_compare(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    if (a->first_place != b->first_place)
        return COMPARE_NUMBERS(a->first_place, b->first_place);
    /* Streams are usually opened in the order of their use. */
    if (a->group->index != b->group->index)
        return COMPARE_NUMBERS(a->group->index, b->group->index);
    return a->group != b->group ? COMPARE_NUMBERS(a->group, b->group)
                                : COMPARE_NUMBERS(a->last_draw, b->last_draw);
}
