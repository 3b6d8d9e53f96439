#include <criterion/criterion.h>

#include "client/broadcast/route.h"

TestSuite(route, .timeout = 60);

Test(route, loads_cover_pieces_past_four_gibibytes_exactly_once) {
    const uint64_t sizes[] = {(UINT64_C(9) << 30) + 3, 5, UINT64_C(1) << 32};
    const seedd_named_tensor given = {};
    const struct tensor_entry entries[] = {{.given = &given}, {.given = &given}, {.given = &given}};
    const struct team team = {.size = 2};
    struct piece list[3];
    for (int i = 0; i < 3; i++)
        list[i] = (struct piece){&entries[i], &team, sizes[i], .differs = true};
    struct route_plan plan;
    cr_assert_eq(route_plan(&(struct pieces){list, 3, .team_count = 1}, &plan), SEEDD_OK);
    cr_assert_eq(plan.bytes, sizes[0] + sizes[1] + sizes[2]);
    cr_assert_eq(plan.host.end - plan.host.list, 1);

    const size_t capacity = 64 << 20;
    uint64_t covered[3] = {};
    uint64_t loads = 0;
    for (struct route_cursor cursor = route_start(plan.host.list); cursor.piece < cursor.end;
         loads++) {
        for (struct segment part = {}; route_next(&cursor, capacity, &part);) {
            uint64_t *done = &covered[part.piece->entry - entries];
            cr_assert(part.offset == *done && part.offset % ROUTE_ALIGNMENT == 0);
            cr_assert_leq(part.place + part.size, capacity);
            *done += part.size;
        }
    }
    cr_assert_arr_eq(covered, sizes, sizeof sizes);
    /* Ranks outside the team count on this to pass over its loads. */
    cr_assert_eq(loads, (plan.host.list->bytes + capacity - 1) / capacity);
    free(plan.storage);
}
