#include "client/job/job.h"
#include "proto/page.h"
#include "tests/support/script.h"

TestSuite(check, .init = daemon_start, .fini = daemon_stop, .timeout = 120);

static json_t *check(int exit_code) {
    return answer_of(exit_code, "check", "test", nullptr);
}

Test(check, names_the_rank_and_its_first_draw_that_differs) {
    start_job(4);
    for (int rank = 0; rank < 4; rank++) {
        DRAW(rank, .steps = 7, .count = 5);
        DRAW(rank, .first_step = 7, .steps = 3, .count = 5, .odd_at = rank == 2 ? 3 : 0);
    }
    json_t *found = check(5);
    assert_at(found, "difference_count", "1");
    assert_at(found, "differences.0.stream", "noise");
    assert_at(found, "differences.0.step.text", "7");
    assert_at(found, "differences.0.draw.text", "3");
    assert_at(found, "differences.0.sides.0.ranks", "[0,1,3]");
    assert_at(found, "differences.0.sides.1.ranks", "[2]");
    assert_at(found, "differences.0.sides.1.draw.offset", "117440514");
    cr_assert(strstr(SEEDCTL("check", "test").output, "but rank 2 drew uniform f32[3,4]"));
    end_job();
    assert_at(check(5), "differences.0.draw.text", "3");
}

Test(check, an_old_difference_has_its_step_and_a_range_of_draws) {
    start_job(2);
    for (int rank = 0; rank < 2; rank++) {
        DRAW(rank, .steps = 100, .count = 5);
        DRAW(rank, .first_step = 100, .steps = 1, .count = 5 + rank);
        DRAW(rank, .first_step = 101, .steps = 9000, .count = 5);
    }
    json_t *found = check(5);
    assert_at(found, "differences.0.step.text", "100");
    assert_at(found, "differences.0.draw.text", "1-6");
    assert_at(found, "differences.0.sides.1.draws_in_step", "6");
    end_job();
}

Test(check, a_rank_that_is_behind_is_no_fault_until_it_finishes_short) {
    start_job(3);
    for (int rank = 0; rank < 3; rank++) {
        DRAW(rank, .steps = rank == 2 ? 4 : 9, .count = 5);
        if (rank < 2)
            DRAW(rank, .first_step = 9, .steps = 1, .count = 5 - 2 * rank);
    }
    json_t *found = check(0);
    assert_at(found, "verdict", "agree");
    assert_at(found, "not_compared.0.kind", "behind");
    assert_at(found, "not_compared.0.sides.0.ranks", "[2]");
    end_job();
    found = check(5);
    assert_at(found, "differences.0.step.text", "9");
    assert_at(found, "differences.0.draw.text", "4");
    assert_at(found, "differences.0.sides.0.ranks", "[0]");
    assert_at(found, "differences.0.sides.1.ranks", "[1]");
}

Test(check, micro_batches_stages_and_idle_experts_are_no_fault) {
    start_job(2);
    DRAW(0, .stream = "stage 0", .steps = 6, .count = 2);
    DRAW(1, .stream = "stage 0");
    DRAW(0, .stream = "own", .steps = 6, .count = 1, .varies = true);
    DRAW(1, .stream = "own", .steps = 6, .count = 9, .varies = true);
    for (uint64_t step = 0; step < 6; step++) {
        for (int batch = 0; batch < 4; batch++)
            DRAW(batch > 0, .first_step = step, .steps = 1, .count = 3, .rows = true);
        for (int rank = 0; rank < 2; rank++)
            DRAW(rank, "expert", step, .steps = step != 2U + rank, .count = 1, .rows = true);
    }
    end_job();
    json_t *found = check(0);
    assert_at(found, "verdict", "agree_where_shared");
    assert_at(found, "streams_compared", "2");
    assert_at(found, "not_compared.0.kind", "no_samples");
}

Test(check, a_rank_that_seeks_to_the_wrong_step_is_found) {
    start_job(2);
    DRAW(0, .first_step = 0, .steps = 5, .count = 1);
    DRAW(1, .first_step = 1, .steps = 5, .count = 1);
    assert_at(check(5), "differences.0.step.text", "0");
    end_job();
}

/* As a training loop does at every step, whether or not the model draws. */
static void seek(int rank, uint64_t step) {
    assert_ok(seedd_generator_seek(seedd_job_generator(jobs[rank]), step));
}

Test(check, a_rank_left_in_evaluation_mode_is_found_once_it_has_passed_a_step) {
    for (uint64_t trained = 0; trained <= 4; trained += 4) {
        start_job(3);
        for (int rank = 0; rank < 3; rank++) {
            DRAW(rank, "init", .steps = 1, .count = 2);
            DRAW(rank, .first_step = 1, .steps = rank == 1 ? trained : 9, .count = 2, .rows = true);
        }
        seek(1, trained + 1);
        assert_at(check(0), "verdict", "agree");
        seek(1, 9);
        for (int look = 0; look < 2; look++) {
            json_t *found = check(5);
            assert_at(found, "differences.0.kind", "no_rows");
            assert_at(found, "differences.0.step.text", trained ? "5" : "1");
            assert_at(found, "differences.0.sides.0.ranks", "[1]");
            if (look == 0)
                end_job();
        }
    }
}

Test(check, a_rank_that_resumed_at_another_step_is_found_by_its_rows) {
    start_job(2);
    DRAW(0, .first_step = 100, .steps = 5, .count = 1, .rows = true);
    DRAW(1, .first_step = 101, .steps = 5, .count = 1, .rows = true);
    json_t *found = check(5);
    assert_at(found, "differences.0.step.text", "100");
    assert_at(found, "differences.0.sides.0.ranks", "[1]");
    end_job();
}

static void join_as_stage(int rank, void *unused) {
    (void)unused;
    seedd_job_options options = rank_options(rank, 2);
    options.mesh = (seedd_axis[]){{"pp", 2}};
    options.axis_count = 1;
    require_ok(seedd_job_join(&options, &jobs[rank]));
}

Test(check, a_pipeline_stage_may_draw_for_no_sample) {
    ranks_run_threads(job_size = 2, join_as_stage, nullptr);
    DRAW(0, .steps = 9, .count = 1, .rows = true);
    seek(1, 8);
    end_job();
    check(0);
}

Test(check, a_replaced_rank_may_begin_late) {
    start_job(2);
    DRAW(0, .steps = 9, .count = 2);
    seedd_job_close(jobs[1]);
    seedctl_await("show", "test", "ranks.1.state", "left");
    seedd_job_options options = rank_options(1, 2);
    options.replace = true;
    assert_ok(seedd_job_join(&options, &jobs[1]));
    DRAW(1, .first_step = 5, .steps = 4, .count = 2);
    end_job();
    json_t *found = check(0);
    assert_at(found, "draws_agreed", "8");
    assert_at(found, "not_compared.0.kind", "late");
}

Test(check, a_stream_that_never_seeks_is_narrowed_down) {
    start_job(2);
    DRAW(0, .steps = 1, .count = 9000);
    DRAW(1, .steps = 1, .count = 20000, .odd_at = 600);
    assert_at(check(5), "differences.0.draw.text", "513-640");
    end_job();
}

Test(check, one_name_with_other_axes_is_a_fault) {
    start_job(2);
    DRAW(0, .steps = 1, .count = 1);
    DRAW(1, .steps = 1, .count = 1, .varies = true);
    assert_at(check(5), "differences.0.kind", "axes");
    end_job();
}

Test(check, marks_that_were_left_out_widen_the_range_but_hide_nothing) {
    const uint64_t odd = PAGE_EXACT_MARKS + 10;
    start_job(2);
    for (int rank = 0; rank < 2; rank++) {
        DRAW(rank, .steps = odd, .count = 1, .unsteady = true);
        DRAW(rank, "noise", odd, .steps = 1, .count = 1, .odd_at = rank, .unsteady = true);
        DRAW(rank, "noise", odd + 1, .steps = 3000, .count = 1, .unsteady = true);
    }
    json_t *found = check(5);
    cr_assert_eq(strtoull(json_at(found, "differences.0.step.first"), nullptr, 10), odd - 1);
    cr_assert_eq(strtoull(json_at(found, "differences.0.step.last"), nullptr, 10), odd + 1);
    end_job();
}

Test(check, a_rank_that_cannot_be_read_is_not_said_to_agree) {
    start_job(3);
    for (int rank = 0; rank < 3; rank++)
        DRAW(rank, .steps = 3, .count = 1);
    cr_assert_eq(pwrite(stream_table_page(jobs[1]->streams), "scribble", 8, 0), 8);
    json_t *found = check(6);
    assert_at(found, "verdict", "incomplete");
    assert_at(found, "runs.0.unread.ranks", "[1]");
    end_job();
}

/* Whatever stands in the records that are in use, every command gives an answer. */
Test(check, scribbles_break_neither_the_daemon_nor_seedctl) {
    start_job(2);
    for (int rank = 0; rank < 2; rank++)
        DRAW(rank, .steps = 8, .count = 1, .unsteady = true);
    unsigned seed = 5;
    for (int round = 0; round < 40; round++) {
        for (int byte = 0; byte < 8; byte++) {
            size_t at = byte ? offsetof(struct page, marks) + rand_r(&seed) % (7 * 40)
                             : offsetof(struct page, streams[1].key) + rand_r(&seed) % 100;
            char value = (char)rand_r(&seed);
            cr_assert_eq(pwrite(stream_table_page(jobs[byte % 2]->streams), &value, 1, at), 1);
        }
        int code = SEEDCTL("check", "test").exit_code;
        cr_assert(code == 0 || code == 5 || code == 6);
        cr_assert_eq(SEEDCTL("show", "test").exit_code, 0);
    }
    end_job();
}

/* Each rank follows a table of counts, as far as it has come. */
Test(check, the_first_differing_step_is_that_of_a_plain_model) {
    unsigned seed = 11;
    for (int round = 0; round < 40; round++) {
        int counts[2][12], reached[2];
        start_job(2);
        for (int step = 0; step < 12; step++) {
            counts[0][step] = rand_r(&seed) % 4 ? 2 : rand_r(&seed) % 4;
            counts[1][step] = rand_r(&seed) % 6 ? counts[0][step] : rand_r(&seed) % 4;
        }
        for (int rank = 0; rank < 2; rank++) {
            reached[rank] = -1;
            for (int step = 0, steps = 6 + rand_r(&seed) % 7; step < steps; step++) {
                DRAW(rank, .first_step = step, .steps = 1, .count = counts[rank][step]);
                reached[rank] = counts[rank][step] ? step : reached[rank];
            }
        }
        int expected = -1;
        for (int step = (reached[0] < reached[1] ? reached[0] : reached[1]); step >= 0; step--) {
            int fewer = counts[1][step] < counts[0][step];
            if (counts[0][step] != counts[1][step] && reached[fewer] > step)
                expected = step;
        }
        json_t *found = check(expected < 0 ? 0 : 5);
        if (expected >= 0)
            cr_assert_eq(strtol(json_at(found, "differences.0.step.last"), nullptr, 10), expected);
        end_job();
    }
}
