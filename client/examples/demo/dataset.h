/* Labelled images in the IDX format of MNIST, gzipped or not. */
#pragma once

#include <stdint.h>

struct dataset {
    int64_t samples;
    int64_t pixels; /* in one image */
    int64_t classes;
    uint8_t *images;
    uint8_t *labels;
};

struct dataset dataset_read(const char *images_path, const char *labels_path);

/* Reads the part "train" or "t10k" of a folder whose files are named as MNIST's are. */
struct dataset dataset_read_folder(const char *folder, const char *part);

void dataset_free(struct dataset *dataset);
