#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>

#include "proto/page.h"
#include "proto/private_folder.h"
#include "tests/support/script.h"

TestSuite(diff, .init = daemon_start, .fini = daemon_stop, .timeout = 120);

static json_t *diff(int exit_code, const char *first, const char *second) {
    return answer_of(exit_code, "diff", first, second);
}

/* Initialises, then trains from step `first` to before `end`. Step `odd` goes otherwise. */
static void train(int world_size, uint64_t first, uint64_t end, uint64_t odd) {
    start_job(world_size);
    for (int rank = 0; rank < world_size; rank++) {
        DRAW(rank, "init", .steps = 1, .count = 4);
        DRAW(rank, "epochs", .steps = 1, .count = 3, .skipped = first > 0);
        for (uint64_t step = first; step < end; step++) {
            DRAW(rank, "early", step, 1, .count = 2, .rows = true);
            DRAW(rank, "late", step, 1, .count = 2, .odd_at = step == odd ? 2 : 0, .rows = true);
        }
    }
    end_job();
}

Test(diff, runs_of_other_sizes_agree_or_differ_also_after_a_restart) {
    train(1, 0, 20, 99);
    train(3, 0, 20, 99);
    train(2, 0, 20, 13);
    daemon_end(SIGKILL);
    daemon_start();
    json_t *found = diff(0, "1", "2");
    assert_at(found, "verdict", "agree");
    assert_at(found, "streams_compared", "4");
    assert_at(found, "draws_agreed", "87");
    found = diff(5, "2", "test");
    assert_at(found, "difference_count", "1");
    assert_at(found, "differences.0.stream", "late");
    assert_at(found, "differences.0.step.text", "13");
    assert_at(found, "differences.0.draw.text", "2");
    assert_at(found, "differences.0.sides.1.run", "3");
    cr_assert_eq(SEEDCTL("diff", "1", "9").exit_code, 4);
    cr_assert_eq(SEEDCTL("diff", "3", "test").exit_code, 2);
    cr_assert_eq(SEEDCTL("diff", "1").exit_code, 2);
}

Test(diff, a_shorter_or_resumed_run_agrees_only_in_part) {
    train(1, 0, 20, 99);
    train(1, 0, 10, 99);
    train(1, 8, 20, 99);
    train(1, 8, 20, 15);
    json_t *found = diff(6, "1", "2");
    assert_at(found, "not_compared.0.kind", "behind");
    assert_at(found, "not_compared.0.step.text", "10");
    found = diff(6, "1", "3");
    assert_at(found, "not_compared.0.kind", "late");
    assert_at(found, "draws_agreed", "52");
    assert_at(diff(5, "1", "4"), "differences.0.step.text", "15");
}

Test(diff, another_seed_or_another_stream_is_a_difference) {
    for (int run = 1; run <= 4; run++) {
        job_seed = run == 3 ? 43 : 42;
        start_job(1);
        DRAW(0, .steps = 9, .count = 1);
        DRAW(0, "added", 4, .steps = run == 2, .count = 1);
        DRAW(0, "init", .steps = run == 4, .count = 1);
        end_job();
    }
    json_t *found = diff(5, "1", "2");
    assert_at(found, "differences.0.stream", "added");
    assert_at(found, "differences.0.step.text", "4");
    assert_at(diff(5, "1", "3"), "differences.0.kind", "keys");
    assert_at(diff(5, "4", "1"), "differences.0.stream", "init");
}

/* Each step's 12 samples are dealt out in micro-batches of two, and each is recomputed. */
static void train_on_rows(int world_size, uint64_t steps, uint64_t (*row_of)(uint64_t position)) {
    start_job(world_size);
    for (uint64_t step = 1; step <= steps; step++) {
        for (int pass = 0; pass < 12; pass++) {
            uint64_t first = 12 * step + 2 * (pass % 6);
            uint64_t ids[] = {row_of(first), row_of(first + 1),
                              SEEDD_FIRST_FILLER_ROW + world_size};
            DRAW(pass % 6 % world_size, "noise", step, 1, .count = 2, .rows = true,
                 .batch = &(seedd_rows){.count = 3, .ids = ids});
        }
    }
    end_job();
}

static uint64_t in_order(uint64_t position) {
    return position;
}

static uint64_t shuffled(uint64_t position) {
    return position * position * position % 1000003;
}

static uint64_t shuffled_from_step_7(uint64_t position) {
    return position < 7 * 12 ? position : shuffled(position);
}

Test(diff, another_sample_order_is_a_difference_at_any_world_size) {
    train_on_rows(1, 10, in_order);
    train_on_rows(3, 10, in_order);
    train_on_rows(2, 10, shuffled_from_step_7);
    train_on_rows(3, 10, shuffled_from_step_7);
    assert_at(diff(0, "1", "2"), "verdict", "agree");
    assert_at(diff(0, "3", "4"), "verdict", "agree");
    json_t *found = diff(5, "2", "3");
    assert_at(found, "differences.0.kind", "rows");
    assert_at(found, "differences.0.step.text", "7");
    cr_assert(strstr(SEEDCTL("diff", "2", "3").output,
                     "run 2 drew for rows 84-95, but run 3 drew for rows 592704-857375"));
}

Test(diff, only_rows_in_order_are_kept_for_any_number_of_steps) {
    for (int run = 0; run < 4; run++)
        train_on_rows(1, PAGE_ROW_SPANS + 10, run < 2 ? in_order : shuffled);
    assert_at(diff(0, "1", "2"), "verdict", "agree");
    assert_at(diff(6, "3", "4"), "not_compared.0.kind", "rows_unknown");
}

Test(diff, another_batch_size_or_unseen_rows_are_not_said_to_agree) {
    const seedd_rows batches[] = {
        {.count = 3}, {.count = 4}, {.count = 3, .ids = &(uint64_t){0}, .ids_on_device = true}};
    for (int run = 0; run < 3; run++) {
        start_job(1);
        DRAW(0, .steps = 3, .count = 1, .rows = true, .batch = &batches[run]);
        end_job();
    }
    assert_at(diff(5, "1", "2"), "differences.0.sides.1.rows.text", "0-3");
    assert_at(diff(6, "1", "3"), "not_compared.0.sides.0.run", "3");
}

Test(diff, what_was_not_compared_is_not_said_to_agree) {
    for (int size = 1; size <= 4; size++) {
        start_job(size);
        for (int rank = 0; rank < size && size > 2; rank++)
            DRAW(rank, .steps = 3, .count = 1, .varies = true);
        end_job();
    }
    assert_at(diff(6, "1", "2"), "streams_compared", "0");
    json_t *found = diff(0, "3", "4");
    assert_at(found, "verdict", "agree_where_shared");
    assert_at(found, "streams_compared", "3");
    assert_at(found, "not_compared.0.kind", "unmatched");
    assert_at(found, "not_compared.0.sides.0.ranks", "[3]");

    start_job(3);
    for (int rank = 0; rank < 3; rank++) {
        diff(6, "3", "5");
        DRAW(rank, .steps = 3, .count = 1, .varies = true);
    }
    diff(0, "3", "5");
    seedd_generator *stream;
    assert_ok(seedd_job_stream(jobs[1], "noise", (const char *[]){"dp"}, 1, &stream));
    struct draw_request in_graph = uniform_request();
    in_graph.options.device_address = &(seedd_address){};
    assert_ok(generator_take(stream, &in_graph, &(seedd_address){}));
    seedd_generator_close(stream);
    assert_at(diff(6, "3", "5"), "not_compared.0.kind", "undigested");
    end_job();
}

Test(diff, draws_before_a_seed_was_adopted_are_not_said_to_agree) {
    start_job(1);
    DRAW(0, .steps = 3, .count = 1);
    end_job();
    jobs[0] = rank_join(0, 1);
    DRAW(0, .steps = 3, .count = 1);
    assert_ok(seedd_job_adopt_seed(jobs[0], job_seed));
    end_job();
    assert_at(diff(6, "1", "2"), "not_compared.0.kind", "undigested");
}

Test(diff, traces_go_with_their_runs) {
    daemon_end(SIGTERM);
    daemon_start_with("history_runs = 2\n");
    for (int run = 0; run < 3; run++)
        train(1, 0, 3, 99);
    diff(0, "2", "3");
    cr_assert_eq(SEEDCTL("diff", "1", "3").exit_code, 4);
}

/* Gives the first column of the last row, if there is one. */
static int64_t run_sql(const char *sql) {
    char path[128];
    snprintf(path, sizeof path, "%s/" DATABASE_NAME, test_daemon.state);
    sqlite3 *database;
    sqlite3_stmt *statement;
    cr_assert_eq(sqlite3_open(path, &database), SQLITE_OK);
    cr_assert_eq(sqlite3_prepare_v2(database, sql, -1, &statement, nullptr), SQLITE_OK);
    int64_t result = -1;
    while (sqlite3_step(statement) == SQLITE_ROW)
        result = sqlite3_column_int64(statement, 0);
    cr_assert_eq(sqlite3_finalize(statement), SQLITE_OK);
    sqlite3_close(database);
    return result;
}

Test(diff, past_the_users_limit_the_oldest_traces_go_and_are_then_unread) {
    for (int run = 0; run < 3; run++)
        train(1, 0, 3, 99);
    daemon_end(SIGTERM);
    run_sql("UPDATE runs SET trace_bytes = 1 << 30 WHERE number = 2");
    daemon_start();
    train(4, 0, 600, 999);
    assert_at(diff(6, "1", "3"), "runs.0.unread.ranks", "[0]");
    assert_at(diff(6, "3", "4"), "runs.0.unread", "null");
    daemon_end(SIGTERM);
    cr_assert_eq(run_sql("SELECT min(run) FROM traces"), 3);
    cr_assert_eq(run_sql("SELECT trace_bytes FROM runs WHERE number = 4"),
                 run_sql("SELECT sum(length(record)) FROM traces WHERE run = 4"));
}

Test(diff, one_of_100000_streams_is_found_while_being_stored_and_afterwards) {
    for (int run = 0; run < 2; run++) {
        start_job(1);
        for (int at = 0; at < 100000; at++) {
            char name[64];
            snprintf(name, sizeof name, "model.layers.%d.weight", at);
            DRAW(0, name, .steps = 1, .count = 1, .odd_at = run && at == 77777);
        }
        end_job();
    }
    for (int look = 0; look < 2; look++) {
        json_t *found = diff(5, "1", "2");
        assert_at(found, "streams_compared", "100000");
        assert_at(found, "difference_count", "1");
        assert_at(found, "differences.0.stream", "model.layers.77777.weight");
        daemon_end(SIGTERM);
        daemon_start();
    }
}
