#include "client/cli/compare/explain.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/describe.h"
#include "client/cli/output.h"
#include "proto/text.h"

static int compare_ranks(const void *left, const void *right) {
    return COMPARE_NUMBERS(*(const int32_t *)left, *(const int32_t *)right);
}

static json_t *describe_party(const struct finding *finding, int party) {
    int32_t *ranks = calloc(finding->group_count, sizeof *ranks);
    size_t count = 0;
    int wanted = finding->kind == FINDING_UNMATCHED ? UNMATCHED_PARTY : party;
    for (size_t at = 0; ranks && at < finding->group_count; at++) {
        if (finding->group[at].party == wanted &&
            finding->group[at].run == finding->courses[party]->run)
            ranks[count++] = finding->group[at].rank;
    }
    if (count > 1)
        qsort(ranks, count, sizeof *ranks, compare_ranks);
    json_t *described =
        count ? describe_ranks(ranks, count) : describe_ranks(&finding->courses[party]->rank, 1);
    free(ranks);
    return described;
}

static json_t *describe_range(uint64_t first, uint64_t last) {
    return json_pack("{so so so}", "first", output_count(first), "last", output_count(last), "text",
                     first == last ? json_sprintf("%" PRIu64, first)
                                   : json_sprintf("%" PRIu64 "-%" PRIu64, first, last));
}

/* Its "text" says who it is. */
static json_t *describe_side(const struct finding *finding, int at, const uint64_t *numbers) {
    const struct course *course = finding->courses[at];
    json_t *side = describe_party(finding, at);
    if (numbers) {
        json_object_set_new(side, "run", output_count(numbers[course->run]));
        json_object_set_new(side, "text", json_sprintf("run %" PRIu64, numbers[course->run]));
        if (!course->stream)
            json_array_clear(json_object_get(side, "ranks"));
    }
    if (finding->kind == FINDING_ROWS) {
        struct row_bounds rows = finding->rows[at];
        json_object_set_new(side, "rows",
                            rows.lowest <= rows.highest ? describe_range(rows.lowest, rows.highest)
                                                        : json_null());
    }
    if (finding->kind == FINDING_DRAWS && finding->first_draw > 0) {
        json_object_set_new(side, "draws_in_step", json_integer(finding->counts[at]));
        json_object_set_new(side, "draw",
                            describe_draw(finding->points[at] ? finding->points[at]->draw : nullptr,
                                          finding->group->stream->name));
    }
    return side;
}

static const char *text_of(const json_t *object) {
    return json_string_value(json_object_get(object, "text"));
}

static void explain_draws(const struct finding *finding, json_t *const sides[2],
                          struct text *text) {
    const Wire__Point *a = finding->points[0], *b = finding->points[1];
    if (a && b) {
        text_append(text, "%s drew %s, but %s drew %s", text_of(sides[0]),
                    text_of(json_object_get(sides[0], "draw")), text_of(sides[1]),
                    text_of(json_object_get(sides[1], "draw")));
        if (a->draw->kind == b->draw->kind && a->draw->dtype == b->draw->dtype &&
            a->offset == b->offset)
            text_append(text, " (other parameters%s)",
                        a->rowless || b->rowless ? ", shape or use of rows" : "");
    } else if (finding->counts[0] != finding->counts[1]) {
        text_append(text, "%s made %u draw%s in the step, but %s made %u", text_of(sides[0]),
                    finding->counts[0], finding->counts[0] == 1 ? "" : "s", text_of(sides[1]),
                    finding->counts[1]);
    } else {
        text_append(text, "%s and %s differ in kind, dtype, parameters, shape or offset",
                    text_of(sides[0]), text_of(sides[1]));
    }
}

static void explain_rows(json_t *const sides[2], struct text *text) {
    for (int at = 0; at < 2; at++) {
        const char *rows = text_of(json_object_get(sides[at], "rows"));
        text_append(text, "%s%s drew for rows %s", at ? ", but " : "", text_of(sides[at]),
                    rows ? rows : "that are fillers");
    }
}

json_t *explain_finding(const struct finding *finding, const uint64_t *numbers) {
    /* The words are about the first side, and with `both` they lead to the second. */
    static const struct {
        const char *name, *words;
        bool both;
    } kinds[] = {
        [FINDING_DRAWS] = {"draws", nullptr, true},
        [FINDING_KEYS] = {"keys", "used another seed or other axes than", true},
        [FINDING_AXES] = {"axes", "made it vary over other axes than", true},
        [FINDING_ROWS] = {"rows", nullptr, true},
        [FINDING_NO_ROWS] = {"no_rows", "skipped the step or drew for no sample in it, unlike",
                             true},
        [FINDING_BEHIND] = {"behind", "did not get as far as", true},
        [FINDING_LATE] = {"late", "began later than", true},
        [FINDING_NO_SAMPLES] = {"no_samples", "drew nothing, as may happen when no sample comes by",
                                false},
        [FINDING_NOT_KEPT] = {"not_kept", "has no digest left of these steps", false},
        [FINDING_UNDIGESTED] = {"undigested",
                                "drew in a CUDA graph, another kernel, or with an earlier seed",
                                false},
        [FINDING_ROWS_UNKNOWN] = {"rows_unknown", "has no record of its row ids", false},
        [FINDING_UNMATCHED] = {"unmatched", "drew at coordinates that the other mesh lacks", false},
    };
    json_t *sides[] = {describe_side(finding, 0, numbers), describe_side(finding, 1, numbers)};
    struct text text = {};
    if (finding->kind == FINDING_DRAWS)
        explain_draws(finding, sides, &text);
    else if (finding->kind == FINDING_ROWS)
        explain_rows(sides, &text);
    else
        text_append(&text, "%s %s", text_of(sides[0]), kinds[finding->kind].words);
    if (kinds[finding->kind].words && kinds[finding->kind].both)
        text_append(&text, " %s", text_of(sides[1]));

    json_t *list = json_pack("[oo]", sides[0], sides[1]);
    if (!kinds[finding->kind].both)
        json_array_remove(list, 1);
    return json_pack(
        "{ss so so so sI so so}", "kind", kinds[finding->kind].name, "stream",
        finding->group->stream ? output_text(finding->group->stream->name) : json_null(), "step",
        describe_range(page_step_of(finding->first_place), page_step_of(finding->last_place)),
        "draw",
        finding->first_draw ? describe_range(finding->first_draw, finding->last_draw) : json_null(),
        "rewinds", (json_int_t)(finding->first_place >> (64 - PAGE_STEP_SHIFT)), "sides", list,
        "what", output_text(text.bytes));
}
