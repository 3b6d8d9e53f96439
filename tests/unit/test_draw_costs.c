/* What a draw takes from the system: threads if it is large, and else nothing. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <seedd.h>

#include "client/draw/run.h"
#include "tests/support/daemon.h"
#include "tests/support/expect.h"
#include "tests/support/ranks.h"
#include "tests/vectors/cases.h"

TestSuite(draw_costs, .timeout = 120);

static atomic_int threads_started;

/* The linker sends the library's calls through this. */
typeof(pthread_create) counting_create __asm__("__wrap_pthread_create");
typeof(pthread_create) real_create __asm__("__real_pthread_create");

int counting_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*body)(void *),
                    void *argument) {
    threads_started++;
    return real_create(thread, attributes, body, argument);
}

static int threads_for(int64_t elements, const char *limit) {
    seedd_generator *generator = nullptr;
    seedd_tensor out = {malloc(elements), SEEDD_U8, .ndim = 1, .shape = {elements}};
    setenv("SEEDD_THREADS", limit, 1);
    threads_started = 0;
    assert_ok(seedd_generator_create(1, nullptr, &generator));
    assert_ok(seedd_generator_bits(generator, &out, nullptr));
    seedd_generator_close(generator);
    free(out.data);
    return threads_started + 1;
}

Test(draw_costs, only_a_large_draw_uses_threads_and_no_more_than_the_limit) {
    cr_assert_eq(threads_for((1 << 20) - 1, "8"), 1);
    cr_assert_eq(threads_for(3 << 19, "8"), 3);
    cr_assert_eq(threads_for(1 << 22, "5"), 5);
    cr_assert_eq(threads_for(1 << 22, "1"), 1);
}

/* Any other call kills the process. The clock is a system call only where there is no vDSO. */
static void allow_only_exit(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 2, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clock_gettime, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

/* Memory in proportion to these outputs could not be had without a system call. */
enum {
    ELEMENTS = 200000
};

static void draw_every_kind(int64_t elements) {
    static char input[8 * ELEMENTS];
    static char output[16 * ELEMENTS];
    for (const struct draw_case *c = draw_cases; c < draw_cases + draw_case_count; c++) {
        if (c->distribution.kind == KIND_PERMUTATION && c->distribution.n < ELEMENTS)
            continue;
        seedd_tensor in = {input, case_input_dtype(c), .ndim = 1, .shape = {elements}};
        seedd_tensor out = {output, c->dtype, .ndim = 1, .shape = {elements}};
        struct draw_request request;
        require_ok(request_create(&request, c->distribution, case_has_input(c) ? &in : nullptr,
                                  &out, nullptr));
        require_ok(draw_run(nullptr, &request));
    }
}

static void draw_without_the_system(int rank, void *context) {
    (void)context;
    rank_join(rank, 1);
    draw_every_kind(1);
    allow_only_exit();
    draw_every_kind(ELEMENTS);
    /* Enough to lap the page's record of recent draws. */
    for (int round = 0; round < 100; round++)
        draw_every_kind(1);
    syscall(SYS_exit_group, 0);
}

Test(draw_costs, a_ranks_draws_make_no_system_call, .init = daemon_start, .fini = daemon_stop) {
    ranks_run_processes(1, draw_without_the_system, nullptr);
}
