#include "client/cli/compare/course.h"

#include <stdlib.h>

#include "proto/error.h"

uint64_t point_end(const Wire__Point *point) {
    /* No honest span is longer than a lap. */
    uint64_t steps = page_step_of(point->steps);
    return point_place(point) + (steps ? steps : 1);
}

const Wire__Point *course_latest(const struct course *course) {
    if (course->open || course->span_count == 0)
        return course->open;
    return course->spans[course->span_count - 1];
}

static int compare_traces(const void *left, const void *right) {
    const Wire__Trace *a = *(Wire__Trace *const *)left;
    const Wire__Trace *b = *(Wire__Trace *const *)right;
    return a->rank != b->rank ? COMPARE_NUMBERS(a->rank, b->rank)
                              : COMPARE_NUMBERS(a->part, b->part);
}

/* By stream, spans first, in time order. Of equal points, one that has its draw comes first. */
static int compare_points(const void *left, const void *right) {
    const Wire__Point *a = *(const Wire__Point *const *)left;
    const Wire__Point *b = *(const Wire__Point *const *)right;
    if (a->stream != b->stream)
        return COMPARE_NUMBERS(a->stream, b->stream);
    if (!a->steps != !b->steps)
        return a->steps ? -1 : 1;
    if (point_place(a) != point_place(b))
        return COMPARE_NUMBERS(point_place(a), point_place(b));
    return a->count != b->count ? COMPARE_NUMBERS(a->count, b->count) : !a->draw - !b->draw;
}

static void extend(struct extent *extent, uint64_t resumed, uint64_t last) {
    if (resumed > 0 && (extent->resumed == 0 || resumed < extent->resumed))
        extent->resumed = resumed;
    if (last > extent->last)
        extent->last = last;
}

static void give_points(struct course *courses, size_t course_count, const Wire__Point **points,
                        size_t count, struct extent *extent) {
    qsort(points, count, sizeof(Wire__Point *), compare_points);
    for (size_t at = 0; at < count && points[at]->stream < course_count; at++) {
        const Wire__Point *point = points[at];
        struct course *course = &courses[point->stream];
        uint64_t first = page_step_of(point_place(point));
        uint64_t last = page_step_of(point_end(point) - 1);
        extend(extent, first == 0 && last > 0 ? 1 : first, last);
        if (point->steps) {
            course->spans = points + at - course->span_count++;
            continue;
        }
        course->inside = points + at - course->inside_count++;
        const Wire__Point *latest = course_latest(course);
        if (course->open || !latest || point_place(point) >= point_end(latest))
            course->open = point;
    }
}

/* Adds the rank whose pieces begin at `pieces`, as far as they follow on from each other. Says
 * whether they are whole. */
static bool add_rank(struct traced_run *run, int index, Wire__Trace **pieces, size_t count,
                     size_t *points_used) {
    struct course *courses = run->courses + run->course_count;
    const Wire__Point **points = run->points + *points_used;
    uint32_t course_count = 0;
    size_t point_count = 0;
    uint64_t part = 0;
    bool whole = false;
    for (size_t at = 0; at < count && !whole && pieces[at]->part == part; at++) {
        const Wire__Trace *piece = pieces[at];
        for (size_t stream = 0; stream < piece->n_streams; stream++, course_count++) {
            courses[course_count] = (struct course){.stream = piece->streams[stream],
                                                    .index = course_count,
                                                    .rank = piece->rank,
                                                    .run = index,
                                                    .replaced = piece->replaced,
                                                    .party = NO_PARTY};
            if (piece->streams[stream]->point)
                points[point_count++] = piece->streams[stream]->point;
        }
        for (size_t point = 0; point < piece->n_points; point++)
            points[point_count++] = piece->points[point];
        part = piece->next_part;
        whole = part == 0 && !*piece->fault;
    }

    struct extent extent = {.finished = whole && pieces[0]->state == WIRE__RANK_STATE__RANK_LEFT};
    give_points(courses, course_count, points, point_count, &extent);
    for (uint32_t at = 0; at < course_count; at++)
        courses[at].extent = extent;
    if (whole)
        run->ranks[pieces[0]->rank] = (struct traced_rank){pieces[0], extent};
    extend(&run->extent, extent.resumed, extent.last);
    run->extent.finished &= extent.finished;
    run->course_count += course_count;
    *points_used += point_count;
    return whole;
}

seedd_status courses_build(struct traced_run *run, int index) {
    size_t streams = 1, points = 1;
    for (size_t at = 0; at < run->trace_count; at++) {
        streams += run->traces[at]->n_streams;
        points += run->traces[at]->n_streams + run->traces[at]->n_points;
    }
    run->courses = calloc(streams, sizeof *run->courses);
    run->points = calloc(points, sizeof(Wire__Point *));
    run->unread = calloc(run->plan->world_size, sizeof *run->unread);
    run->ranks = calloc(run->plan->world_size, sizeof *run->ranks);
    if (!run->courses || !run->points || !run->ranks || !run->unread)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to compare %zu streams", streams);
    if (run->trace_count > 0)
        qsort(run->traces, run->trace_count, sizeof(Wire__Trace *), compare_traces);

    run->extent.finished = true;
    size_t end = 0, points_used = 0;
    for (int32_t rank = 0; rank < run->plan->world_size; rank++) {
        size_t first = end;
        while (end < run->trace_count && run->traces[end]->rank <= rank)
            first += run->traces[end++]->rank < rank;
        if (first == end || !add_rank(run, index, run->traces + first, end - first, &points_used)) {
            run->unread[run->unread_count++] = rank;
            run->extent.finished = false;
        }
    }
    return SEEDD_OK;
}

void courses_release(struct traced_run *run) {
    free(run->courses);
    free(run->points);
    free(run->ranks);
    free(run->unread);
}
