/* A job of one rank that draws at step 7 and hangs. SIGUSR1 makes it take one more step. */
#include <signal.h>

#include <seedd.h>

#include "tests/support/require.h"

int main(void) {
    sigset_t wake;
    sigemptyset(&wake);
    sigaddset(&wake, SIGUSR1);
    sigprocmask(SIG_BLOCK, &wake, nullptr);
    seedd_job *job;
    require_ok(seedd_job_join(nullptr, &job));
    /* So many names make a result that is passed as a memfd. */
    static char names[1000][32];
    static float values[1000];
    static seedd_named_tensor tensors[1000];
    for (int at = 0; at < 1000; at++) {
        snprintf(names[at], sizeof names[at], "layer.%d.weight", at);
        tensors[at] = (seedd_named_tensor){.name = names[at],
                                           .tensor = {.data = &values[at], .dtype = SEEDD_F32}};
    }
    require_ok(seedd_job_verify(job, tensors, 1000, nullptr));
    for (uint64_t step = 7;; step++) {
        require_ok(seedd_generator_seek(nullptr, step));
        require_ok(seedd_generator_uniform(nullptr, &tensors[0].tensor, 0, 1, nullptr));
        sigwait(&wake, &(int){0});
    }
}
