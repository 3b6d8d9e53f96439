/* Trains one network at 1, 2 and 4 ranks, and checks that all three drew the same random bits.
 * rank.c is the part that uses seedd. */
#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>

#include "check.h"
#include "launch.h"
#include "network.h"
#include "run.h"

#define FASHION_MNIST "/usr/share/datasets/fashion-mnist"
#define MAX_STEPS 100000
#define MAX_RUNS 4

static const char usage[] =
    "usage: seedd-demo [OPTION...] [FOLDER | TRAIN_IMAGES TRAIN_LABELS TEST_IMAGES TEST_LABELS]\n"
    "\n"
    "The data is IDX files, gzipped or not. In a folder they are named as MNIST's are.\n"
    "The default is " FASHION_MNIST ".\n"
    "\n"
    "  --seed N         default 42\n"
    "  --steps N        default 900\n"
    "  --cpu            use no GPU\n"
    "  --seedctl PATH   default: from the PATH\n"
    "  --masks-by-rank  a mistake to try: key dropout by rank, as seed + rank does\n"
    "  --no-broadcast   a mistake to try: leave the other ranks' weights as they are\n"
    "\n"
    "Exits with 0 if the runs agree, 1 if they differ, and 2 on any other failure.\n";

static uint64_t parse_number(const char *option, const char *text, uint64_t low, uint64_t high) {
    char *end = nullptr;
    errno = 0;
    uint64_t number = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || number < low || number > high)
        errx(EXIT_TROUBLE, "%s takes a whole number from %" PRIu64 " to %" PRIu64, option, low,
             high);
    return number;
}

static void parse_options(int argc, char **argv, struct settings *settings, bool *cpu_only) {
    static const struct option options[] = {
        {"seed", required_argument, nullptr, 's'},    {"steps", required_argument, nullptr, 'n'},
        {"seedctl", required_argument, nullptr, 'l'}, {"cpu", no_argument, nullptr, 'c'},
        {"masks-by-rank", no_argument, nullptr, 'm'}, {"no-broadcast", no_argument, nullptr, 'b'},
        {"help", no_argument, nullptr, 'h'},          {0},
    };
    for (int option = 0; (option = getopt_long(argc, argv, "h", options, nullptr)) != -1;) {
        switch (option) {
        case 's':
            settings->seed = parse_number("--seed", optarg, 0, UINT64_MAX);
            break;
        case 'n':
            settings->steps = (int64_t)parse_number("--steps", optarg, 1, MAX_STEPS);
            break;
        case 'l':
            settings->seedctl = optarg;
            break;
        case 'c':
            *cpu_only = true;
            break;
        case 'm':
            settings->masks_by_rank = true;
            break;
        case 'b':
            settings->no_broadcast = true;
            break;
        case 'h':
            fputs(usage, stdout);
            exit(EXIT_SUCCESS);
        default:
            fputs(usage, stderr);
            exit(EXIT_TROUBLE);
        }
    }
}

static void read_data(int count, char **paths, struct dataset *train, struct dataset *test) {
    if (count == 4) {
        *train = dataset_read(paths[0], paths[1]);
        *test = dataset_read(paths[2], paths[3]);
    } else if (count <= 1) {
        *train = dataset_read_folder(count ? paths[0] : FASHION_MNIST, "train");
        *test = dataset_read_folder(count ? paths[0] : FASHION_MNIST, "t10k");
    } else {
        errx(EXIT_TROUBLE, "name one folder or four files, not %d; see --help", count);
    }
    if (test->pixels != train->pixels)
        errx(EXIT_TROUBLE, "training images have %" PRId64 " pixels, but test images %" PRId64,
             train->pixels, test->pixels);
    printf("Data: %s%" PRId64 " training and %" PRId64 " test images\n",
           count ? "" : "Fashion-MNIST by Zalando Research, ", train->samples, test->samples);
}

int main(int argc, char **argv) {
    struct settings settings = {.seed = 42, .steps = 900, .seedctl = "seedctl"};
    bool cpu_only = false;
    parse_options(argc, argv, &settings, &cpu_only);
    read_data(argc - optind, argv + optind, &settings.train, &settings.test);
    printf("Network: %" PRId64 "-%d-%" PRId64 " with dropout; %" PRId64
           " steps of %d samples; seed %" PRIu64 "\n\n",
           settings.train.pixels, HIDDEN, settings.train.classes, settings.steps, GLOBAL_BATCH,
           settings.seed);

    struct run runs[MAX_RUNS];
    int count = 0;
    for (int ranks = 1; ranks <= MAX_RANKS; ranks *= 2)
        runs[count++] = launch_run(&settings, ranks, cpu_only);
    /* The bits must not depend on the device either. */
    if (runs[0].device == SEEDD_CUDA)
        runs[count++] = launch_run(&settings, 1, true);
    bool same = report_runs(&settings, runs, count);

    dataset_free(&settings.test);
    dataset_free(&settings.train);
    return same ? EXIT_SUCCESS : EXIT_FAILURE;
}
