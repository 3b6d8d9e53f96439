#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "run.h"

#define CURVE_POINTS 12
#define LABEL "%-24s"
#define CELL "%18"

static const char bar[] = "##############################";

static void print_heading(const char *title, const struct run *runs, int count) {
    printf("\n" LABEL, title);
    for (int i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "%d rank%s, %s", runs[i].ranks, runs[i].ranks == 1 ? "" : "s",
                 runs[i].device == SEEDD_CUDA ? "GPU" : "CPU");
        printf(CELL "s", name);
    }
    putchar('\n');
}

static double mean(const float *values, int64_t begin, int64_t end) {
    double sum = 0;
    for (int64_t i = begin; i < end; i++)
        sum += values[i];
    return sum / (double)(end - begin);
}

static void print_curves(int64_t steps, const struct run *runs, int count) {
    print_heading("Mean loss", runs, count);
    int64_t end = 0;
    for (int64_t point = 0; end < steps; point++) {
        /* The windows widen, because the loss falls fastest at first. */
        int64_t begin = end;
        end = steps * point * point / (CURVE_POINTS * CURVE_POINTS);
        end = end > begin ? end : begin + 1;
        printf("steps %6" PRId64 " to %-8" PRId64, begin, end - 1);
        for (int i = 0; i < count; i++)
            printf(CELL ".4f", mean(runs[i].losses, begin, end));
        double length = mean(runs[0].losses, begin, end) / runs[0].losses[0] * sizeof bar;
        printf("  %.*s\n", length < sizeof bar ? (int)length : (int)sizeof bar, bar);
    }
    printf(LABEL, "test accuracy");
    for (int i = 0; i < count; i++)
        printf("%17.2f%%", 100 * runs[i].accuracy);
    putchar('\n');
}

static uint64_t hash_samples(const struct run *run) {
    struct hash hash;
    int64_t bytes = run->sample_count * (int64_t)sizeof *run->samples;
    seedd_tensor table = {.data = run->samples, .dtype = SEEDD_U8, .ndim = 1, .shape = {bytes}};
    check(seedd_tensor_fingerprint(&table, nullptr, hash.words));
    return hash.words[0];
}

static void print_hashes(const struct run *runs, int count) {
    print_heading("Random bits", runs, count);
    printf(LABEL, "bytes broadcast");
    for (int i = 0; i < count; i++)
        printf(CELL PRIu64, runs[i].bytes_sent);
    printf("\n" LABEL, "last rank's weights at 0");
    for (int i = 0; i < count; i++)
        printf("  %016" PRIx64, runs[i].first_weights[runs[i].ranks - 1].words[0]);
    printf("\n" LABEL, "sample order and masks");
    for (int i = 0; i < count; i++)
        printf("  %016" PRIx64, hash_samples(&runs[i]));
    printf("\n\n");
}

static bool compare(const struct run *run, const struct run *first) {
    bool same = true;
    for (int rank = 0; rank < run->ranks; rank++) {
        if (memcmp(&run->first_weights[rank], first->first_weights, sizeof(struct hash)) != 0) {
            printf("DIFFERENT in %s: rank %d's weights at step 0\n", run->job, rank);
            same = false;
        }
    }
    int64_t different = 0;
    for (int64_t row = 0; row < first->sample_count; row++)
        different += memcmp(&run->samples[row], &first->samples[row], sizeof(struct sample)) != 0;
    if (different > 0)
        printf("DIFFERENT in %s: %" PRId64 " of %" PRId64 " samples or their masks\n", run->job,
               different, first->sample_count);
    if (!run->replicas_agree)
        printf("DIFFERENT in %s: the ranks' weights after training\n", run->job);
    return same && different == 0 && run->replicas_agree;
}

bool report_runs(const struct settings *settings, const struct run *runs, int count) {
    print_curves(settings->steps, runs, count);
    print_hashes(runs, count);
    if (runs[0].device == SEEDD_CUDA)
        puts("Path: GPU. CUDA kernels drew the weights and masks, and NCCL broadcast the weights.\n"
             "The demo's own matrix products ran on the CPU.");
    else
        puts("Path: CPU. Vector kernels drew the weights and masks, and shared memory carried the "
             "broadcast.");

    bool same = true;
    for (int i = 0; i < count; i++)
        same &= compare(&runs[i], &runs[0]);
    if (same)
        printf("IDENTICAL in all %d runs: every rank's weights at step 0, and the masks of all "
               "%" PRId64 " samples.\nLosses may drift apart by rounding: each world size adds "
               "gradients in another order.\n",
               count, runs[0].sample_count);
    return same;
}
