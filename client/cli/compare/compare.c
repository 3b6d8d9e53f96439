#include "client/cli/compare/compare.h"

#include <stdlib.h>
#include <string.h>

#include "client/cli/compare/samples.h"
#include "proto/error.h"
#include "proto/plan.h"

struct group {
    struct course *courses;
    size_t count;
};

static int compare_names(const struct course *a, const struct course *b) {
    return strcmp(a->stream->name, b->stream->name);
}

static int compare_keys(const struct course *a, const struct course *b) {
    return a->stream->key_high != b->stream->key_high
               ? COMPARE_NUMBERS(a->stream->key_high, b->stream->key_high)
               : COMPARE_NUMBERS(a->stream->key_low, b->stream->key_low);
}

static int compare_courses(const void *left, const void *right) {
    const struct course *a = left, *b = right;
    int order = compare_names(a, b);
    order = order ? order : compare_keys(a, b);
    order = order ? order : a->run - b->run;
    return order ? order : COMPARE_NUMBERS(a->rank, b->rank);
}

/* Takes the first courses of `rest` that are alike. */
static struct group take_group(struct group *rest,
                               int (*compare)(const struct course *, const struct course *)) {
    struct group group = {rest->courses, 1};
    while (group.count < rest->count && compare(group.courses, group.courses + group.count) == 0)
        group.count++;
    rest->courses += group.count;
    rest->count -= group.count;
    return group;
}

static bool is_further(const struct course *a, const struct course *b) {
    const Wire__Point *ours = course_latest(a), *theirs = course_latest(b);
    if (!ours || !theirs)
        return ours != nullptr;
    return point_end(ours) != point_end(theirs) ? point_end(ours) > point_end(theirs)
                                                : ours->count > theirs->count;
}

/* NULL if the run has none in the group. */
static struct course *find_furthest(struct group group, int run, size_t *members) {
    struct course *furthest = nullptr;
    *members = 0;
    for (struct course *course = group.courses; course < group.courses + group.count; course++) {
        if (course->run != run)
            continue;
        ++*members;
        if (!furthest || is_further(course, furthest))
            furthest = course;
    }
    return furthest;
}

static uint64_t first_place(const struct course *course) {
    const Wire__Point *first = course->span_count ? course->spans[0] : course->open;
    return first ? point_place(first) : 0;
}

static struct finding whole_stream(enum finding_kind kind, struct group group,
                                   const struct course *a, const struct course *b) {
    uint64_t place = first_place(a) < first_place(b) ? first_place(a) : first_place(b);
    return (struct finding){.kind = kind,
                            .courses = {a, b},
                            .first_place = place,
                            .last_place = place,
                            .group = group.courses,
                            .group_count = group.count};
}

static void keep_earlier(struct finding *kept, struct finding found, struct group group) {
    found.group = group.courses;
    found.group_count = group.count;
    if (found.kind != FINDING_NONE &&
        (kept->kind == FINDING_NONE || finding_compare(&found, kept) < 0))
        *kept = found;
}

static void merge(struct pair_outcome *all, struct pair_outcome pair, struct group group) {
    keep_earlier(&all->difference, pair.difference, group);
    keep_earlier(&all->gap, pair.gap, group);
    all->agreed = pair.agreed > all->agreed ? pair.agreed : all->agreed;
}

static void conclude(struct comparison *result, struct pair_outcome all, struct group group) {
    for (struct course *course = group.courses; course < group.courses + group.count; course++) {
        if (course->stream->undigested)
            keep_earlier(&all.gap, whole_stream(FINDING_UNDIGESTED, group, course, course), group);
    }
    findings_add(&result->differences, all.difference);
    if (all.difference.kind == FINDING_NONE)
        findings_add(&result->gaps, all.gap);
    result->streams += all.agreed > 0 || all.difference.kind != FINDING_NONE;
    result->draws += all.agreed;
}

static struct pair_outcome compare_ranks(const struct course *a, const struct course *b) {
    return pair_compare((const struct course *[]){a, b},
                        (struct excuses[]){{a->replaced, true}, {b->replaced, true}});
}

/* Every rank is compared with the furthest, which has passed all that they have. */
static void check_key(struct comparison *result, struct group group) {
    size_t members;
    struct course *furthest = find_furthest(group, 0, &members);
    struct course *end = group.courses + group.count;
    if (members < 2)
        return;
    struct pair_outcome all = {};
    for (struct course *course = group.courses; course < end; course++) {
        if (course != furthest)
            merge(&all, compare_ranks(furthest, course), group);
    }
    const struct finding *first = &all.difference;
    for (struct course *course = group.courses; first->kind && course < end; course++) {
        struct pair_outcome pair = compare_ranks(furthest, course);
        if (pair.difference.kind && pair.difference.first_place <= first->last_place)
            course->party = 1;
        else if (!pair.gap.kind || pair.gap.first_place > first->last_place || course == furthest)
            course->party = 0;
    }
    conclude(result, all, group);
}

/* Ranks that open one name in different ways share no key, so their draws would never meet. */
static void check_name(struct comparison *result, struct group named) {
    const struct course *first = named.courses;
    for (const struct course *odd = first + 1; odd < first + named.count; odd++) {
        bool axes = odd->stream->varies != first->stream->varies;
        if (!axes && (first->stream->varies || compare_keys(first, odd) == 0))
            continue;
        for (struct course *course = named.courses; course < first + named.count; course++)
            course->party = axes ? course->stream->varies != first->stream->varies
                                 : compare_keys(course, first) != 0;
        findings_add(&result->differences,
                     whole_stream(axes ? FINDING_AXES : FINDING_KEYS, named, first, odd));
        return;
    }
    while (named.count > 0)
        check_key(result, take_group(&named, compare_keys));
}

static void diff_key(struct comparison *result, struct group group) {
    size_t members[2];
    const struct course *furthest[] = {find_furthest(group, 0, &members[0]),
                                       find_furthest(group, 1, &members[1])};
    for (int run = 0; run < 2; run++)
        furthest[run] = furthest[run] ? furthest[run] : &result->absent[run];
    const struct excuses excuses[] = {{true, members[0] > 1}, {true, members[1] > 1}};
    struct pair_outcome all = {};
    for (const struct course *course = group.courses; course < group.courses + group.count;
         course++) {
        const struct course *pair[] = {furthest[0], furthest[1]};
        pair[course->run] = course;
        merge(&all, pair_compare(pair, excuses), group);
    }
    conclude(result, all, group);
}

/* Between meshes, a key that only one run has belongs to coordinates that the other lacks. */
static void diff_shared_keys(struct comparison *result, struct group named) {
    const struct course *unmatched[2] = {};
    for (struct group rest = named; rest.count > 0;) {
        struct group group = take_group(&rest, compare_keys);
        int run = group.courses->run;
        if (run != group.courses[group.count - 1].run) {
            diff_key(result, group);
            continue;
        }
        unmatched[run] = group.courses;
        for (size_t at = 0; at < group.count; at++)
            group.courses[at].party = UNMATCHED_PARTY;
    }
    for (int run = 0; run < 2; run++) {
        if (!unmatched[run])
            continue;
        findings_add(&result->gaps,
                     whole_stream(FINDING_UNMATCHED, named, unmatched[run], unmatched[run]));
        result->unmatched++;
    }
}

static void diff_name(struct comparison *result, struct group named,
                      const struct traced_run runs[2]) {
    size_t members;
    const struct course *furthest[] = {find_furthest(named, 0, &members),
                                       find_furthest(named, 1, &members)};
    bool in_both = furthest[0] && furthest[1];
    bool shares_a_key = false;
    for (size_t at = 1; at < named.count; at++) {
        const struct course *course = &named.courses[at];
        shares_a_key |= course[-1].run != course->run && compare_keys(course - 1, course) == 0;
    }
    /* With one seed, other coordinates explain the other keys of a stream that varies. */
    if (in_both && !shares_a_key &&
        (!furthest[0]->stream->varies || !furthest[1]->stream->varies ||
         runs[0].plan->seed != runs[1].plan->seed)) {
        findings_add(&result->differences,
                     whole_stream(FINDING_KEYS, named, furthest[0], furthest[1]));
        result->streams++;
        return;
    }
    if (in_both && !plan_same_mesh(runs[0].plan, runs[1].plan)) {
        diff_shared_keys(result, named);
        return;
    }
    while (named.count > 0)
        diff_key(result, take_group(&named, compare_keys));
}

/* A rank that never drew from a stream, like another pipeline stage, has no part in it. */
static size_t gather_courses(const struct traced_run *runs, int count, struct course *courses) {
    size_t used = 0;
    for (const struct traced_run *run = runs; run < runs + count; run++) {
        for (size_t at = 0; at < run->course_count; at++) {
            struct course course = run->courses[at];
            if (count == 2)
                course.extent =
                    (struct extent){run->extent.resumed, run->extent.last, course.extent.finished};
            if (course_latest(&course) || course.stream->undigested)
                courses[used++] = course;
        }
    }
    qsort(courses, used, sizeof *courses, compare_courses);
    return used;
}

seedd_status compare_runs(const struct traced_run *runs, int count, struct comparison *result) {
    *result = (struct comparison){};
    size_t most = 1;
    for (int run = 0; run < count; run++) {
        most += runs[run].course_count;
        result->absent[run] = (struct course){.run = run, .extent = runs[run].extent};
    }
    result->courses = calloc(most, sizeof *result->courses);
    result->differences.items = calloc(most, sizeof(struct finding));
    result->gaps.items = calloc(most, sizeof(struct finding));
    if (!result->courses || !result->differences.items || !result->gaps.items)
        return FAIL(SEEDD_ERROR_MEMORY, "no memory to compare %zu streams", most);

    struct group rest = {result->courses, gather_courses(runs, count, result->courses)};
    while (rest.count > 0) {
        struct group named = take_group(&rest, compare_names);
        if (count == 1)
            check_name(result, named);
        else
            diff_name(result, named, runs);
    }
    TRY(count == 1 ? samples_check(runs, result) : samples_diff(runs, result));
    qsort(result->differences.items, result->differences.count, sizeof(struct finding),
          finding_compare);
    qsort(result->gaps.items, result->gaps.count, sizeof(struct finding), finding_compare);
    return SEEDD_OK;
}

void comparison_release(struct comparison *comparison) {
    free(comparison->courses);
    free(comparison->differences.items);
    free(comparison->gaps.items);
}
