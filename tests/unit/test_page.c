#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "kernels/dtype.h"
#include "proto/page_reader.h"
#include "tests/support/streams.h"

enum {
    NOISE = 1 /* the stream's index, after "default" */
};

/* Two ranks that share the key of their stream. */
static struct rank {
    struct stream_table *table;
    seedd_generator *stream;
    int fd;
} ranks[2];

static struct page_header header;
static struct page_draw recent[PAGE_RECENT_DRAWS];
static char name[LIMIT_NAME_BYTES + 1];

static void set_up(void) {
    for (int at = 0; at < 2; at++) {
        struct stream_table *table = make_rank(42, 0, at);
        ranks[at] =
            (struct rank){table, open_stream(table, "noise", "dp"), stream_table_page(table)};
        assert_ok(page_check(ranks[at].fd));
    }
}

static void tear_down(void) {
    for (int at = 0; at < 2; at++) {
        seedd_generator_close(ranks[at].stream);
        stream_table_close(ranks[at].table);
    }
}

TestSuite(page, .init = set_up, .fini = tear_down, .timeout = 120);

static void draw(int rank, struct draw_request request, uint64_t offset) {
    request.options.offset = &offset;
    seedd_address address;
    assert_ok(generator_take(ranks[rank].stream, &request, &address));
}

static struct page_stream shown(int rank) {
    struct page_stream stream;
    assert_ok(page_read_stream(ranks[rank].fd, NOISE, &stream, name));
    return stream;
}

static struct page_mark mark(int rank, uint32_t index) {
    struct page_mark point;
    assert_ok(page_read_header(ranks[rank].fd, &header));
    assert_ok(page_read_marks(ranks[rank].fd, &header, index, 1, &point));
    return point;
}

Test(page, shows_streams_and_draws) {
    cr_assert_eq(shown(0).last.serial, 0);
    assert_ok(seedd_generator_seek(ranks[0].stream, 7));
    assert_ok(try_take(ranks[0].stream, nullptr));
    struct draw_request request = {
        .distribution.kind = KIND_NORMAL,
        .out = &(seedd_tensor){.dtype = SEEDD_BF16, .device = {SEEDD_CUDA, 3}, .ndim = 1},
        .options.global_shape = (int64_t[]){91}};
    draw(0, request, 7 * STEP + 5);

    struct page_stream stream = shown(0);
    cr_assert_str_eq(name, "noise");
    cr_assert(stream.varies == 1 && stream.draws == 2);
    cr_assert(stream.offset == 7 * STEP + 1 && stream.reach == 7 * STEP + 6);
    cr_assert_eq(stream.key[1], address_of(ranks[1].stream).key[1]);
    cr_assert(stream.last.kind == KIND_NORMAL && stream.last.dtype == SEEDD_BF16);
    cr_assert(stream.last.ndim == 1 && stream.last.shape[0] == 91 && stream.last.device == 3);
    cr_assert(stream.last.is_new && stream.last.point.rowless);

    size_t count;
    assert_ok(page_read_header(ranks[0].fd, &header));
    cr_assert(header.step == 7 && header.device == 3 && header.draws == 2);
    assert_ok(page_read_recent(ranks[0].fd, &header, recent, &count));
    cr_assert_eq(count, 2);
    cr_assert(recent[0].offset == 7 * STEP && recent[0].device == PAGE_DEVICE_HOST);
}

/* Whether the ranks' digests agree after each has made its draw in a step of its own. */
static bool agree(struct draw_request one, struct draw_request other) {
    static uint64_t step;
    draw(0, one, ++step * STEP);
    draw(1, other, step * STEP);
    return shown(0).last.point.step_digest == shown(1).last.point.step_digest;
}

Test(page, digests_cover_only_what_must_agree) {
    const struct draw_request plain = uniform_request();
    struct draw_request changed = plain;
    changed.out = &(seedd_tensor){.device = {SEEDD_CUDA, 1}, .ndim = 2, .shape = {0, 4}};
    cr_assert_not(agree(plain, changed));
    changed.options.global_shape = plain.out->shape;
    cr_assert(agree(plain, changed));

    struct draw_request batch = plain;
    batch.options.rows = &(seedd_rows){.count = 3};
    changed.out = &(seedd_tensor){.ndim = 2, .shape = {5, 9}};
    changed.options = (seedd_draw_options){.rows = &(seedd_rows){.count = 5, .first = 3}};
    cr_assert(agree(batch, changed));
    cr_assert_not(agree(batch, plain));

    changed = plain;
    changed.out = &(seedd_tensor){.dtype = SEEDD_F64, .ndim = 2, .shape = {3, 4}};
    cr_assert_not(agree(plain, changed));
    changed.out = &(seedd_tensor){.ndim = 2, .shape = {4, 3}};
    cr_assert_not(agree(plain, changed));
    changed = plain;
    changed.distribution.high = 2;
    cr_assert_not(agree(plain, changed));
    changed = plain;
    changed.distribution.kind = KIND_BITS;
    cr_assert_not(agree(plain, changed));
}

Test(page, micro_batches_and_backward_passes_change_no_digest) {
    for (uint64_t step = 0; step < 3; step++) {
        for (uint64_t pass = 0; pass < 3; pass++) {
            for (uint64_t site = 0; site < 4; site++) {
                draw(0, uniform_request(), step * STEP + site);
                if (pass == 0)
                    draw(1, uniform_request(), step * STEP + site);
            }
        }
        draw(0, uniform_request(), 1);
    }
    struct page_point points[] = {shown(0).last.point, shown(1).last.point};
    cr_assert_arr_eq(&points[0], &points[1], sizeof *points);
    cr_assert_eq(+points[0].count, 4);
}

Test(page, marks_give_the_first_step_that_differs) {
    for (int rank = 0; rank < 2; rank++) {
        for (uint64_t step = 0; step < 3000; step++) {
            draw(rank, uniform_request(), step * STEP);
            draw(rank, uniform_request(), step * STEP + 1 + (rank == 1 && step == 1234));
        }
    }
    cr_assert(mark(0, 0).steps == 2999 && header.mark_count == 1);
    cr_assert(mark(1, 0).steps == 1234 && header.mark_count == 3);
    cr_assert(mark(1, 1).point.offset / STEP == 1234 && mark(1, 1).steps == 1);
    uint64_t usual = mark(0, 0).point.step_digest;
    cr_assert(mark(1, 1).point.step_digest != usual && mark(1, 2).point.step_digest == usual);
    cr_assert_eq(mark(1, 1).point.past, page_steps_digest(usual, 0, 1234));
    cr_assert_neq(shown(0).last.point.past, shown(1).last.point.past);
}

Test(page, a_rewind_is_digested_again) {
    draw(0, uniform_request(), 1000000 * STEP);
    draw(0, uniform_request(), 5 * STEP);
    draw(1, uniform_request(), 5 * STEP);
    cr_assert_eq(shown(0).last.point.step_digest, shown(1).last.point.step_digest);
    cr_assert(shown(0).last.point.lap == 1 && shown(1).last.point.lap == 0);
}

Test(page, a_stream_that_never_seeks_has_marks_and_its_latest_draws) {
    for (int take = 0; take < 5000; take++)
        (void)try_take(ranks[0].stream, nullptr);
    cr_assert(mark(0, 0).point.count == 256 && mark(0, 1).point.count == 320 &&
              mark(0, 16).point.count == 4096);
    cr_assert_eq(header.mark_count, 17);
    size_t count;
    assert_ok(page_read_recent(ranks[0].fd, &header, recent, &count));
    cr_assert_eq(count, PAGE_RECENT_DRAWS);
    cr_assert(recent[0].offset == 5000 - count && recent[count - 1].offset == 4999);
}

Test(page, marks_thin_out_in_a_long_run_of_unlike_steps) {
    const uint64_t steps = PAGE_EXACT_MARKS + 4 * PAGE_SPARSE_MARKS + 100;
    for (uint64_t step = 0; step < steps; step++)
        (void)try_take(ranks[0].stream, &(uint64_t){step * STEP + step % 2});
    cr_assert_eq(mark(0, PAGE_EXACT_MARKS + 1).point.offset / STEP, PAGE_EXACT_MARKS + 4);
    cr_assert_eq(header.mark_count, PAGE_EXACT_MARKS + PAGE_SPARSE_MARKS + 7);
}

static atomic_bool stop;

static void *draw_without_pause(void *unused) {
    while (!stop)
        (void)try_take(ranks[0].stream, nullptr);
    return unused;
}

Test(page, a_busy_rank_yields_only_whole_records) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, nullptr, draw_without_pause, nullptr), 0);
    size_t seen = 0, wrong = 0, count;
    while (seen < 200000) {
        assert_ok(page_read_header(ranks[0].fd, &header));
        assert_ok(page_read_recent(ranks[0].fd, &header, recent, &count));
        for (size_t at = 0; at < count; at++, seen++)
            wrong += recent[at].serial != recent[at].offset + 1 ||
                     recent[at].point.offset != recent[at].offset;
    }
    stop = true;
    pthread_join(thread, nullptr);
    cr_assert_eq(wrong, 0);
}

static void scribble(size_t at, uint32_t value) {
    cr_assert_eq(pwrite(ranks[0].fd, &value, sizeof value, (off_t)at), sizeof value);
}

Test(page, a_half_written_draw_is_left_out) {
    assert_ok(try_take(ranks[0].stream, nullptr));
    scribble(offsetof(struct page, streams[NOISE].last.offset), 9);
    scribble(offsetof(struct page, recent[1].shape), 9);
    cr_assert(shown(0).last.serial == 0 && shown(0).offset == 1);
    size_t count;
    assert_ok(page_read_header(ranks[0].fd, &header));
    assert_ok(page_read_recent(ranks[0].fd, &header, recent, &count));
    cr_assert_eq(count, 0);
}

Test(page, only_a_sealed_page_is_accepted) {
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    assert_fails(page_check(ends[0]), SEEDD_ERROR_PROTOCOL, "sealed");
    int fd = memfd_create("page", MFD_ALLOW_SEALING);
    assert_fails(page_check(fd), SEEDD_ERROR_PROTOCOL, "sealed");
    cr_assert_eq(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW), 0);
    assert_fails(page_check(fd), SEEDD_ERROR_PROTOCOL, "size");
    cr_assert_neq(ftruncate(ranks[0].fd, 0), 0);
    scribble(offsetof(struct page, header.version), 2);
    assert_fails(page_check(ranks[0].fd), SEEDD_ERROR_PROTOCOL, "version 2");
}

Test(page, false_counts_are_refused_and_fill_no_holes) {
    struct stat before, after;
    scribble(offsetof(struct page, header.stream_count), LIMIT_STREAMS);
    scribble(offsetof(struct page, header.mark_count), PAGE_MARKS);
    cr_assert_eq(fstat(ranks[0].fd, &before), 0);
    struct page_stream stream;
    struct page_mark point;
    size_t count;
    int fd = ranks[0].fd;
    assert_ok(page_read_header(fd, &header));
    assert_ok(page_read_recent(fd, &header, recent, &count));
    assert_fails(page_read_stream(fd, LIMIT_STREAMS - 1, &stream, name), SEEDD_ERROR_PROTOCOL,
                 "name");
    assert_fails(page_read_marks(fd, &header, PAGE_MARKS - 1, 1, &point), SEEDD_ERROR_PROTOCOL,
                 "damaged");
    cr_assert_eq(fstat(fd, &after), 0);
    cr_assert_eq(after.st_blocks, before.st_blocks);

    scribble(offsetof(struct page, streams[NOISE].name_at), UINT32_MAX);
    assert_fails(page_read_stream(fd, NOISE, &stream, name), SEEDD_ERROR_PROTOCOL, "range");
    scribble(offsetof(struct page, header.stream_count), LIMIT_STREAMS + 1);
    assert_fails(page_read_header(fd, &header), SEEDD_ERROR_PROTOCOL, "range");
}

Test(page, a_scribbled_page_changes_no_draw) {
    unsigned seed = 1;
    for (uint64_t take = 0; take < 2000; take++) {
        size_t base = take % 2 ? 0 : offsetof(struct page, streams[NOISE]);
        scribble(base + (size_t)rand_r(&seed) % sizeof(struct page_stream), rand_r(&seed));
        struct page_stream stream;
        if (page_read_stream(ranks[0].fd, NOISE, &stream, name) == SEEDD_OK)
            cr_assert(stream.last.dtype < DTYPE_COUNT && stream.last.ndim <= PAGE_DIMS);
        assert_ok(try_take(ranks[0].stream, nullptr));
    }
    cr_assert_eq(address_of(ranks[0].stream).offset, 2000);
    cr_assert(same_key(ranks[0].stream, ranks[1].stream));
}
