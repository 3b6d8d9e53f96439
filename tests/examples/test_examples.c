#include <seedd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/daemon.h"
#include "tests/support/expect.h"

#define DEMO "'" DEMO_PROGRAM "' --cpu --seedctl '" SEEDCTL_PROGRAM "' "

static char output[1 << 16];

/* The shell command ends with `status`, and has printed `words`. */
static void expect_run(const char *command, int status, const char *words) {
    char merged[4096];
    snprintf(merged, sizeof merged, "exec 2>&1; %s", command);
    FILE *pipe = popen(merged, "re");
    cr_assert_not_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int result = pclose(pipe);
    cr_assert(WIFEXITED(result) && WEXITSTATUS(result) == status && strstr(output, words),
              "%s\nshould end with %d and \"%s\", but ended with 0x%x:\n%s", command, status, words,
              result, output);
}

/* Image i shows its label, i % 4, as one bright pixel of 2 by 2. */
static void write_data(const char *images_path, const char *labels_path, uint8_t count) {
    FILE *images = fopen(images_path, "we");
    FILE *labels = fopen(labels_path, "we");
    fwrite((uint8_t[]){0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, 2, 0, 0, 0, 2}, 1, 16, images);
    fwrite((uint8_t[]){0, 0, 8, 1, 0, 0, 0, count}, 1, 8, labels);
    for (int i = 0; i < count; i++) {
        for (int pixel = 0; pixel < 4; pixel++)
            fputc(pixel == i % 4 ? 255 : 0, images);
        fputc(i % 4, labels);
    }
    cr_assert(fclose(images) == 0 && fclose(labels) == 0);
}

static void start(void) {
    daemon_start();
    cr_assert_eq(chdir(test_daemon.folder), 0);
    /* An epoch's last batch has one sample, so most ranks get none. */
    write_data("train-images-idx3-ubyte", "train-labels-idx1-ubyte", 129);
    write_data("t10k-images-idx3-ubyte", "t10k-labels-idx1-ubyte", 8);
}

TestSuite(examples, .init = start, .fini = daemon_stop, .timeout = 200);

static void read_row(const char *label, double values[3]) {
    char *at = strstr(output, label);
    cr_assert_not_null(at, "no \"%s\" in:\n%s", label, output);
    at += strlen(label);
    for (int run = 0; run < 3; run++)
        values[run] = strtod(at + strspn(at, "%"), &at);
}

Test(examples, the_demo_learns_fashion_mnist_alike_at_each_world_size) {
    expect_run(DEMO "--steps 30", 0, "IDENTICAL in all 3 runs");
    cr_assert(strstr(output, "masks of all 3840 samples") && strstr(output, "Path: CPU"));
    double accuracy[3];
    double loss[3];
    double bytes[3];
    read_row("test accuracy", accuracy);
    read_row(" to 4 ", loss);
    read_row("bytes broadcast", bytes);
    for (int run = 0; run < 3; run++) {
        cr_assert_gt(accuracy[run], 60, "%s", output);
        /* That holds only if the ranks' gradients are averaged with the right weights. */
        cr_assert_float_eq(loss[run], loss[0], 1e-3, "%s", output);
        cr_assert_eq(bytes[run] >= 784 * 128 * sizeof(float), run > 0, "%s", output);
    }
}

Test(examples, the_demo_fails_when_masks_depend_on_the_rank) {
    expect_run(DEMO "--steps 1 --masks-by-rank .", 1, "-4-cpu: 96 of 128 samples or their masks");
    cr_assert_null(strstr(output, "IDENTICAL"));
}

Test(examples, the_demo_fails_when_weights_are_not_broadcast) {
    expect_run(DEMO "--steps 1 --no-broadcast .", 1, "-4-cpu: rank 3's weights at step 0");
}

Test(examples, the_demo_gets_the_same_bits_on_emulated_gpus) {
    expect_run("'" DEMO_EMULATED_PROGRAM "' --seedctl '" SEEDCTL_PROGRAM "' --steps 3 .", 0,
               "IDENTICAL in all 4 runs");
    cr_assert(strstr(output, "Path: GPU") && strstr(output, "NCCL communicators: 2"), "%s", output);
}

Test(examples, the_demo_reads_named_files_gzipped_or_not) {
    expect_run("gzip <train-images-idx3-ubyte >a && " DEMO "--steps 20 a train-labels* t10k*", 0,
               "masks of all 1290 samples");
    double accuracy[3];
    read_row("test accuracy", accuracy);
    cr_assert(accuracy[0] == 100 && accuracy[1] == 100 && accuracy[2] == 100, "%s", output);
}

Test(examples, the_demo_names_what_is_wrong_with_a_file) {
    static const char *const cases[][2] = {
        {"true", "bad is too short for an IDX header"},
        {"cat train-labels*", "bad is not an IDX file of images"},
        {"head -c -1 train-images*", "bad ends before the last of its 129 images"},
        {"cat train-images* config t10k*", "bad goes on after the last of its 129 images"},
        {"cat t10k-images*", "bad has 8 images, but train-labels-idx1-ubyte has 129 labels"},
        {"gzip <train-images-idx3-ubyte | head -c -4", "bad: unexpected end of file"},
        {"gzip <train-images-idx3-ubyte | head -c -8; echo 1234567", "bad: incorrect data check"},
        {"printf '\\0\\0\\10\\3\\0\\0\\0\\0\\0\\0\\0\\2\\0\\0\\0\\2'", "bad has no images"},
        {"printf '\\0\\0\\10\\3zzzzzzzzzzzz'", "over the limit of 262144 pixels"},
        {"printf '\\0\\0\\10\\3zzzz\\0\\0\\0\\2\\0\\0\\0\\2'", "over the limit of 4 GiB"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char command[2048];
        snprintf(command, sizeof command, "(%s) >bad; %s bad train-labels* t10k*", cases[i][0],
                 DEMO);
        expect_run(command, 2, cases[i][1]);
    }
    expect_run(DEMO "nowhere", 2, "cannot open nowhere/train-images-idx3-ubyte");
    expect_run(DEMO "--steps -1", 2, "--steps takes a whole number");
}

Test(examples, the_demo_ends_when_a_rank_fails) {
    expect_run("SEEDD_SOCKET=$PWD/absent " DEMO ".", 2, "a rank failed");
}

Test(examples, the_readme_example_prints_its_stream_in_c_and_cpp) {
    float w[4];
    seedd_generator *init = nullptr;
    seedd_tensor tensor = {.data = w, .ndim = 1, .shape = {4}};
    assert_ok(seedd_generator_create(42, "init", &init));
    assert_ok(seedd_generator_normal(init, &tensor, 0, 1, nullptr));
    seedd_generator_close(init);
    char expected[128];
    snprintf(expected, sizeof expected, "rank 0: %f %f %f %f\n", w[0], w[1], w[2], w[3]);
    expect_run("'" README_C_PROGRAM "'", 0, expected);
    expect_run("'" README_CPP_PROGRAM "'", 0, expected);
}
