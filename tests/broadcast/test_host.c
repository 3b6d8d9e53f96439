/* Broadcast and verify of host tensors. */
#include <criterion/criterion.h>
#include <dirent.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/job/exchange.h"
#include "tests/broadcast/support.h"
#include "tests/support/ranks.h"

TestSuite(host, .timeout = 120);

static seedd_named_tensor vector(const char *name, float *data, int64_t length) {
    return (seedd_named_tensor){name, .tensor = {.data = data, .ndim = 1, .shape = {length}}};
}

static void assorted(seedd_job *job, int rank) {
    (void)rank;
    check_assorted_tensors(job, ON_HOST, nullptr);
}

Test(host, processes_take_the_first_ranks_tensors_by_name) {
    run_group((struct group_test){.dp = 3}, assorted);
}

Test(host, threads_can_be_ranks) {
    run_group((struct group_test){.dp = 2, .threads = true}, assorted);
}

static void shards(seedd_job *job, int rank) {
    (void)rank;
    check_shards(job, ON_HOST);
}

Test(host, only_holders_of_the_same_piece_exchange_it) {
    run_group((struct group_test){.dp = 4}, shards);
}

static void over_axes(seedd_job *job, int rank) {
    float value = (float)rank;
    seedd_named_tensor tensor = vector("w", &value, 1);
    const char *axes[] = {"tp", "dp"};
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.over = axes, .over_count = 0)));
    REQUIRE(value == (float)rank, "a group of one changed it");
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, nullptr));
    REQUIRE(value == (float)(rank % 2), "rank %d has %g", rank, value);
    require_fails(seedd_job_verify(job, &tensor, 1, OPTIONS(.over = axes, .over_count = 1)),
                  SEEDD_ERROR_MISMATCH, rank < 2 ? "on rank 1 differs" : "on rank 3 differs");
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.over = axes, .over_count = 2)));
    REQUIRE(value == 0, "rank %d has %g", rank, value);
    REQUIRE_OK(seedd_job_broadcast(job, nullptr, 0, nullptr));
}

Test(host, a_group_is_the_ranks_that_differ_on_its_axes) {
    run_group((struct group_test){.dp = 2, .tp = 2}, over_axes);
}

static void tied(seedd_job *job, int rank) {
    float shared[4] = {(float)rank};
    seedd_named_tensor tensors[] = {vector("head", shared, 4), vector("embedding", shared, 4)};
    uint64_t sent = 0;
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, OPTIONS(.bytes_sent = &sent)));
    REQUIRE(sent == sizeof shared && shared[0] == 0, "sent %lu", sent);
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, OPTIONS(.bytes_sent = &sent, .force = true)));
    REQUIRE(sent == sizeof shared, "forced %lu", sent);

    shared[3] = (float)rank;
    tensors[0] = vector("tail", shared + 2, 2);
    REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, nullptr));
    REQUIRE(shared[3] == 0, "a view of a view was not sent");
}

Test(host, tied_tensors_go_once_and_equal_ones_only_by_force) {
    run_group((struct group_test){.dp = 2}, tied);
}

static void one_bit_apart(seedd_job *job, int rank) {
    static float weights[2][100000];
    weights[0][0] = weights[1][0] = NAN;
    seedd_named_tensor tensors[] = {vector("a", weights[0], 100000),
                                    vector("b", weights[1], 100000)};
    for (int stray = 0; stray < 3; stray++) {
        weights[1][12345] = rank == stray ? -0.0F : 0.0F;
        char words[80];
        snprintf(words, sizeof words, "tensor \"b\" on rank %d differs", stray);
        require_fails(seedd_job_verify(job, tensors, 2, nullptr), SEEDD_ERROR_MISMATCH, words);
        REQUIRE(strstr(seedd_error_message(), "1 of 2"), "%s", seedd_error_message());
        uint64_t sent = 0;
        REQUIRE_OK(seedd_job_broadcast(job, tensors, 2, OPTIONS(.bytes_sent = &sent)));
        REQUIRE(sent == sizeof weights[1] && !signbit(weights[1][12345]) == (stray != 0),
                "sent %lu", sent);
    }
}

Test(host, one_bit_that_no_sample_covers_is_found_and_its_rank_named) {
    run_group((struct group_test){.dp = 3}, one_bit_apart);
}

static size_t gathered_bytes;

/* The linker sends the library's gathers through this. */
typeof(exchange_gather) counted_gather __asm__("__wrap_exchange_gather");
typeof(exchange_gather) real_gather __asm__("__real_exchange_gather");

seedd_status counted_gather(seedd_job *job, const struct group *group, const char *purpose,
                            struct exchange_part mine, int descriptor, double deadline,
                            struct exchange_result *result) {
    __atomic_add_fetch(&gathered_bytes, mine.size, __ATOMIC_RELAXED);
    return real_gather(job, group, purpose, mine, descriptor, deadline, result);
}

static void many(seedd_job *job, int rank) {
    enum {
        COUNT = 100000
    };
    static char names[COUNT][40];
    static float values[COUNT];
    static seedd_named_tensor tensors[COUNT];
    for (int i = 0; i < COUNT; i++) {
        snprintf(names[i], sizeof names[i], "model.layers.%d.weight", i);
        values[i] = (float)(i + rank);
        tensors[rank ? COUNT - 1 - i : i] = vector(names[i], &values[i], 1);
    }
    REQUIRE_OK(seedd_job_broadcast(job, tensors, COUNT, nullptr));
    for (int i = 0; i < COUNT; i++)
        REQUIRE(values[i] == (float)i, "%s is %g", names[i], values[i]);

    gathered_bytes = 0;
    REQUIRE_OK(seedd_job_broadcast(job, tensors, COUNT, nullptr));
    REQUIRE(gathered_bytes > 0 && gathered_bytes < 200, "gathered %zu bytes", gathered_bytes);

    require_fails(seedd_job_broadcast(job, tensors + rank, COUNT - rank, nullptr),
                  SEEDD_ERROR_MISMATCH, "99999.weight\" is on rank 0 but missing on rank 1");
}

Test(host, a_hundred_thousand_tensors_agree_in_a_few_bytes) {
    run_group((struct group_test){.dp = 2}, many);
}

static int open_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void repeatedly(seedd_job *job, int rank) {
    int before = open_descriptors();
    float value = (float)rank;
    seedd_named_tensor tensor = vector("w", &value, 1);
    for (int i = 0; i < 3; i++)
        REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = true)));
    REQUIRE(open_descriptors() == before, "a descriptor is left");
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[4096]; fgets(line, sizeof line, maps);)
        REQUIRE(!strstr(line, "seedd-broadcast"), "a mapping is left: %s", line);
    fclose(maps);
}

Test(host, nothing_is_left_open_or_mapped) {
    run_group((struct group_test){.dp = 2}, repeatedly);
}

static void absent(seedd_job *job, int rank) {
    if (rank == 1)
        raise(SIGKILL);
    float value = (float)rank;
    seedd_named_tensor tensor = vector("w", &value, 1);
    require_fails(seedd_job_broadcast(job, &tensor, 1, nullptr), SEEDD_ERROR_PEER_LOST, "rank 1");
    REQUIRE(strstr(seedd_error_message(), "\"w\"") && value == (float)rank, "%s",
            seedd_error_message());
}

Test(host, a_rank_that_died_before_is_named) {
    run_group((struct group_test){.dp = 3, .killed = 1 << 1}, absent);
}

/* One rank meets a protected page in the middle of the transfer, and stops there. */
static struct mishap {
    int victim;
    seedd_status status;
    double timeout;
    atomic_int survivors_left; /* it stays frozen until they have all failed */
} *mishap;

static void stop_here(int signal) {
    (void)signal;
    while (mishap->survivors_left > 0)
        poll(nullptr, 0, 10);
    raise(SIGKILL);
}

static void cut_short(seedd_job *job, int rank) {
    size_t bytes = 16 << 20;
    char *data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (rank == mishap->victim) {
        signal(SIGSEGV, stop_here);
        mprotect(data + bytes / 4, 1, PROT_NONE);
    }
    seedd_named_tensor tensor = vector("big", (float *)data, (int64_t)bytes / 4);
    seedd_status status =
        seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = true, .timeout = mishap->timeout));
    mishap->survivors_left--;
    char words[16];
    snprintf(words, sizeof words, "rank %d", mishap->victim);
    require_fails(status, mishap->status, words);
    require_fails(status, mishap->status, "\"big\" and any others being sent may be partly");
}

static void run_mishap(struct mishap plan) {
    mishap = ranks_share(sizeof plan);
    *mishap = plan;
    run_group((struct group_test){.dp = 3, .killed = 1U << plan.victim}, cut_short);
}

Test(host, a_source_that_dies_midway_is_named) {
    run_mishap((struct mishap){.victim = 0, .status = SEEDD_ERROR_PEER_LOST});
}

Test(host, a_receiver_that_dies_midway_is_named) {
    run_mishap((struct mishap){.victim = 2, .status = SEEDD_ERROR_PEER_LOST});
}

Test(host, a_rank_that_freezes_midway_is_named_at_the_deadline) {
    run_mishap((struct mishap){1, SEEDD_ERROR_TIMEOUT, .timeout = 1, .survivors_left = 2});
}

static char *slow_page;

static void pause_then_go_on(int signal) {
    (void)signal;
    poll(nullptr, 0, 400);
    mprotect(slow_page, 1, PROT_READ | PROT_WRITE);
}

static void slow(seedd_job *job, int rank) {
    size_t bytes = 8 << 20;
    char *data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(data, rank + 1, bytes);
    if (rank == 1) {
        signal(SIGSEGV, pause_then_go_on);
        mprotect(slow_page = data + bytes / 8, 1, PROT_NONE);
    }
    seedd_named_tensor tensor = vector("big", (float *)data, (int64_t)bytes / 4);
    REQUIRE_OK(seedd_job_broadcast(job, &tensor, 1, OPTIONS(.force = true)));
    REQUIRE(data[0] == 1 && memcmp(data, data + 1, bytes - 1) == 0, "rank %d is wrong", rank);
}

Test(host, a_rank_that_is_only_slow_is_waited_for) {
    run_group((struct group_test){.dp = 3}, slow);
}
