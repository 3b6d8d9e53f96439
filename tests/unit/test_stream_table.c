#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "proto/page_reader.h"
#include "tests/support/streams.h"

static struct stream_table *table;
static seedd_generator *stream;

static void set_up(void) {
    table = make_rank(42, 1, 0);
    stream = open_stream(table, "noise", "dp");
}

static void tear_down(void) {
    stream_table_close(table);
    seedd_generator_close(stream);
}

TestSuite(streams, .init = set_up, .fini = tear_down, .timeout = 120);

static void run_thread(void *(*body)(void *), void *context) {
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, nullptr, body, context), 0);
    pthread_join(thread, nullptr);
}

Test(streams, keys_differ_exactly_on_the_axes_that_vary) {
    for (int rank = 0; rank < 4; rank++) {
        struct stream_table *peer = make_rank(42, rank / 2, rank % 2);
        seedd_generator *noise = open_stream(peer, "noise", "dp");
        seedd_generator *init = open_stream(peer, "init", nullptr);
        seedd_generator *alone;
        assert_ok(seedd_generator_create(42, "init", &alone));
        cr_assert_eq(same_key(noise, stream), rank / 2 == 1);
        cr_assert_eq(same_key(stream_table_default(peer), stream_table_default(table)), rank == 2);
        cr_assert(same_key(init, alone));
        seedd_generator_close(alone);
        seedd_generator_close(init);
        seedd_generator_close(noise);
        stream_table_close(peer);
    }
}

Test(streams, a_stream_has_one_offset_that_outlives_its_handles) {
    seedd_generator *again = open_stream(table, "noise", "dp");
    assert_ok(try_take(again, nullptr));
    assert_ok(try_take(stream, nullptr));
    seedd_generator_close(again);
    seedd_generator_close(stream);
    stream = open_stream(table, "noise", "dp");
    cr_assert_eq(address_of(stream).offset, 2);

    assert_ok(stream_table_open(table, "default", (const char *[]){"tp", "dp"}, 2, &again));
    cr_assert_eq(again, stream_table_default(table));
    seedd_generator_close(again);
    seedd_generator_close(stream_table_default(table));
    assert_ok(try_take(stream_table_default(table), nullptr));
}

Test(streams, bad_openings_add_no_stream) {
    seedd_generator *opened;
    assert_fails(stream_table_open(table, "noise", nullptr, 0, &opened), SEEDD_ERROR_ARGUMENT,
                 "already varies over [dp], not []");
    assert_fails(stream_table_open(table, "x", (const char *[]){"pp"}, 1, &opened),
                 SEEDD_ERROR_ARGUMENT, "no axis \"pp\", only [dp, tp]");
    assert_fails(stream_table_open(table, "x", (const char *[]){"tp", "tp"}, 2, &opened),
                 SEEDD_ERROR_ARGUMENT, "twice");
    assert_fails(stream_table_open(table, "x", nullptr, 1, &opened), SEEDD_ERROR_ARGUMENT, "NULL");
    assert_fails(stream_table_open(table, nullptr, nullptr, 0, &opened), SEEDD_ERROR_ARGUMENT,
                 "NULL");
    assert_fails(stream_table_open(table, "\xc3", nullptr, 0, &opened), SEEDD_ERROR_ARGUMENT,
                 "UTF-8");
    assert_fails(generator_find("x", &opened), SEEDD_ERROR_NOT_FOUND, "\"x\"");
    assert_ok(generator_find("noise", &opened));
    cr_assert_eq(opened, stream);
}

Test(streams, state_moves_the_offset_but_never_the_key) {
    struct stream_table *peers[] = {make_rank(42, 1, 1), make_rank(42, 0, 0), make_rank(7, 1, 0)};
    const char *refusals[] = {nullptr, "another stream or rank", "seed 7"};
    for (int at = 0; at < 3; at++) {
        seedd_generator *noise = open_stream(peers[at], "noise", "dp");
        assert_ok(seedd_generator_seek(noise, 4 + at));
        char state[128];
        size_t size;
        assert_ok(seedd_generator_get_state(noise, state, sizeof state, &size));
        if (refusals[at])
            assert_fails(seedd_generator_set_state(stream, state, size), SEEDD_ERROR_STATE,
                         refusals[at]);
        else
            assert_ok(seedd_generator_set_state(stream, state, size));
        cr_assert_eq(address_of(stream).offset, 4 * STEP);
        seedd_generator_close(noise);
        stream_table_close(peers[at]);
    }
    assert_fails(seedd_generator_set_seed(stream, 1), SEEDD_ERROR_UNSUPPORTED, "the job's");
}

Test(streams, handles_and_clones_outlive_the_table) {
    seedd_generator *clone;
    assert_ok(seedd_generator_clone(stream, &clone));
    stream_table_close(table);
    table = nullptr;
    assert_ok(seedd_generator_seek(stream, 2));
    assert_ok(try_take(stream, nullptr));
    cr_assert_eq(address_of(clone).offset, 0);
    assert_ok(seedd_generator_set_seed(clone, 42));
    cr_assert(same_key(clone, stream));
    seedd_generator_close(clone);
}

static void count_seek(void *seeks) {
    ++*(int *)seeks;
}

Test(streams, seeks_are_reported_until_the_table_closes) {
    int seeks = 0;
    struct stream_table *hooked;
    assert_ok(stream_table_create(
        &(struct stream_table_config){.on_seek = count_seek, .context = &seeks}, &hooked));
    seedd_generator *noise = open_stream(hooked, "noise", nullptr);
    assert_ok(seedd_generator_seek(noise, 1));
    assert_ok(seedd_generator_seek(nullptr, 1));
    stream_table_close(hooked);
    assert_ok(seedd_generator_seek(noise, 2));
    cr_assert_eq(seeks, 2);
    seedd_generator_close(noise);
}

static void *resolve_default(void *found) {
    *(seedd_generator **)found = nullptr;
    (void)generator_resolve(found);
    return nullptr;
}

static seedd_generator *default_of_new_thread(void) {
    seedd_generator *found;
    run_thread(resolve_default, &found);
    return found;
}

static void *close_table(void *closed) {
    stream_table_close(closed);
    return nullptr;
}

Test(streams, null_is_the_bound_rank_else_the_only_one) {
    seedd_generator *first = stream_table_default(table);
    cr_assert_eq(default_of_new_thread(), first);
    struct stream_table *second = make_rank(42, 0, 0);
    cr_assert_null(default_of_new_thread());
    cr_assert(same_key(nullptr, stream_table_default(second)));
    stream_table_bind_thread(nullptr);
    assert_fails(seedd_generator_seek(nullptr, 0), SEEDD_ERROR_ARGUMENT, "several ranks");

    stream_table_bind_thread(second);
    run_thread(close_table, second);
    cr_assert(same_key(nullptr, first));
    run_thread(close_table, table);
    table = nullptr;
    assert_fails(seedd_generator_seek(nullptr, 0), SEEDD_ERROR_ARGUMENT, "no open job");
}

enum {
    THREADS = 4,
    TAKES = 50000
};

static _Atomic unsigned char times_taken[THREADS * TAKES];

static void *take_many(void *unused) {
    struct draw_request request = uniform_request();
    seedd_address address;
    for (int take = 0; take < TAKES && generator_take(stream, &request, &address) == SEEDD_OK;
         take++)
        times_taken[address.offset]++;
    return unused;
}

Test(streams, threads_never_get_the_same_offset) {
    pthread_t threads[THREADS];
    for (int at = 0; at < THREADS; at++)
        cr_assert_eq(pthread_create(&threads[at], nullptr, take_many, nullptr), 0);
    for (int at = 0; at < THREADS; at++)
        pthread_join(threads[at], nullptr);
    int once = 0;
    for (int offset = 0; offset < THREADS * TAKES; offset++)
        once += times_taken[offset] == 1;
    cr_assert_eq(once, THREADS * TAKES);
}

static bool acts_as_worker(void *torch) {
    seedd_generator *clone, *opened;
    uint64_t number;
    bool good = try_take(stream, nullptr) == SEEDD_ERROR_FORKED &&
                strstr(seedd_error_message(), "explicit offset") &&
                seedd_generator_advance(nullptr, 1, &number) == SEEDD_ERROR_FORKED &&
                seedd_generator_seek(stream, 1) == SEEDD_ERROR_FORKED &&
                seedd_generator_set_offset(stream, 1) == SEEDD_ERROR_FORKED &&
                try_take(stream, &(uint64_t){77}) == SEEDD_OK &&
                seedd_generator_clone(stream, &clone) == SEEDD_OK &&
                try_take(clone, nullptr) == SEEDD_OK &&
                stream_table_open(table, "worker", nullptr, 0, &opened) == SEEDD_OK &&
                try_take(opened, &(uint64_t){0}) == SEEDD_OK &&
                (!torch || seedd_generator_set_seed(torch, 1) == SEEDD_OK);
    struct stream_table *own;
    good = good && stream_table_create(&(struct stream_table_config){}, &own) == SEEDD_OK;
    stream_table_bind_thread(nullptr);
    good = good && seedd_generator_seek(nullptr, 1) == SEEDD_OK;
    stream_table_close(table);
    return good;
}

Test(streams, a_child_leaves_the_parents_offsets_and_page_alone) {
    assert_ok(try_take(stream, nullptr));
    cr_assert(holds_in_child(acts_as_worker, nullptr));
    cr_assert_eq(address_of(stream).offset, 1);
    struct page_header header;
    assert_ok(page_read_header(stream_table_page(table), &header));
    cr_assert_eq(header.draws, 1);
    cr_assert_eq(header.stream_count, 2);
}

static atomic_bool stop;

static void *use_every_lock(void *torch) {
    seedd_generator *found;
    while (!stop) {
        for (int take = 0; take < 100; take++)
            (void)try_take(stream, nullptr);
        (void)seedd_generator_seek(stream, 1);
        (void)seedd_generator_set_seed(torch, 2);
        stream_table_bind_thread(table);
        (void)generator_find("noise", &found);
    }
    return nullptr;
}

Test(streams, a_child_finds_no_lock_held) {
    seedd_generator *torch;
    assert_ok(seedd_generator_create_torch(1, &torch));
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, nullptr, use_every_lock, torch), 0);
    for (int forks = 0; forks < 50; forks++)
        cr_assert(holds_in_child(acts_as_worker, torch));
    stop = true;
    pthread_join(thread, nullptr);
    seedd_generator_close(torch);
}

static int64_t page_bytes_in_use(void) {
    struct stat file;
    cr_assert_eq(fstat(stream_table_page(table), &file), 0);
    return file.st_blocks * 512;
}

Test(streams, memory_follows_the_streams_up_to_their_limit) {
    cr_assert_leq(page_bytes_in_use(), 4 * sysconf(_SC_PAGESIZE));
    char name[LIMIT_NAME_BYTES + 1];
    seedd_generator *opened;
    int count = 2;
    for (;; count++) {
        (void)snprintf(name, sizeof name, "layers.%d.weight", count);
        if (stream_table_open(table, name, nullptr, 0, &opened) != SEEDD_OK)
            break;
        seedd_generator_close(opened);
    }
    cr_assert_eq(count, LIMIT_STREAMS, "%s", seedd_error_message());
    assert_fails(stream_table_open(table, name, nullptr, 0, &opened), SEEDD_ERROR_LIMIT, "at most");
    cr_assert_leq(page_bytes_in_use(), (int64_t)count * 220);
    assert_ok(generator_find("layers.100000.weight", &opened));
    struct page_stream shown;
    assert_ok(page_read_stream(stream_table_page(table), 100000, &shown, name));
    cr_assert_str_eq(name, "layers.100000.weight");
    cr_assert_eq(shown.key[0], address_of(opened).key[0]);
}

static bool survives_a_file_size_limit(void *unused) {
    struct stream_table *made = unused;
    return setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}) == 0 &&
           stream_table_create(&(struct stream_table_config){}, &made) == SEEDD_ERROR_LIMIT;
}

Test(streams, a_file_size_limit_is_an_error_and_no_signal) {
    cr_assert(holds_in_child(survives_a_file_size_limit, nullptr));
}
