/* `seedctl doctor`, linked with the stand-in runtime. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"

TestSuite(doctor, .init = daemon_start, .fini = daemon_stop, .timeout = 120);

static char output[1 << 14];

/* Returns the exit code. Runs of blanks in the output become one. */
static int doctor(const char *options) {
    char command[512];
    snprintf(command, sizeof command, "'%s' doctor %s 2>&1", EMULATED_SEEDCTL, options);
    FILE *pipe = popen(command, "r");
    cr_assert_not_null(pipe);
    size_t length = 0;
    for (int letter; (letter = fgetc(pipe)) != EOF && length < sizeof output - 1;) {
        if (letter != ' ' || length == 0 || output[length - 1] != ' ')
            output[length++] = (char)letter;
    }
    output[length] = 0;
    return WEXITSTATUS(pclose(pipe));
}

#define assert_says(words) cr_assert_not_null(strstr(output, words), "%s", output)

Test(doctor, a_healthy_node_passes) {
    cr_assert_eq(doctor(""), 0, "%s", output);
    assert_says("daemon ok version " SEEDD_VERSION);
    assert_says("driver ok CUDA 13.0");
    assert_says("gpu 3 ok sm_90: all");
    assert_says("nccl");
    cr_assert_eq(doctor("--json"), 0);
    assert_says("\"check\": \"gpu 0\",\n \"state\": \"ok\"");
}

Test(doctor, a_wrong_value_fails_and_names_the_gpu) {
    setenv("STANDIN_FAULT", "wrong_results", 1);
    cr_assert_eq(doctor(""), 1, "%s", output);
    assert_says("gpu 2 failed GPU 2 is refused: its bits values");
}

Test(doctor, a_node_needs_no_driver) {
    setenv("STANDIN_FAULT", "no_driver", 1);
    cr_assert_eq(doctor(""), 0, "%s", output);
    assert_says("driver absent");
}

Test(doctor, only_a_private_daemon_may_be_down) {
    daemon_end(SIGTERM);
    cr_assert_eq(doctor(""), 1, "%s", output);
    assert_says("daemon failed");
    unsetenv("SEEDD_SOCKET");
    cr_assert_eq(doctor(""), 0, "%s", output);
    assert_says("daemon absent");
}
