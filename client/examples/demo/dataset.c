#include "dataset.h"

#include <endian.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "check.h"

#define IDX_UNSIGNED_BYTES 0x800U
#define MAX_FILE_BYTES (INT64_C(1) << 32)
#define MAX_PIXELS (1 << 18)

/* False if the file ends first. */
static bool read_bytes(gzFile file, void *to, size_t bytes) {
    size_t got = gzfread(to, 1, bytes, file);
    int error = Z_OK;
    const char *path_and_cause = gzerror(file, &error);
    if (error != Z_OK)
        errx(EXIT_TROUBLE, "cannot read %s", path_and_cause);
    return got == bytes;
}

static uint32_t read_header_word(gzFile file, const char *path) {
    uint32_t word = 0;
    if (!read_bytes(file, &word, sizeof word))
        errx(EXIT_TROUBLE, "%s is too short for an IDX header", path);
    return be32toh(word);
}

/* Returns `*count` items of `*item_bytes` each. */
static uint8_t *read_idx(const char *path, const char *content, uint32_t axes, int64_t *count,
                         int64_t *item_bytes) {
    gzFile file = gzopen(path, "rb");
    if (!file)
        err(EXIT_TROUBLE, "cannot open %s", path);
    uint32_t magic = read_header_word(file, path);
    if (magic != (IDX_UNSIGNED_BYTES | axes))
        errx(EXIT_TROUBLE, "%s is not an IDX file of %s: it starts with %08x, not %08x", path,
             content, magic, IDX_UNSIGNED_BYTES | axes);

    *count = read_header_word(file, path);
    *item_bytes = 1;
    for (uint32_t axis = 1; axis < axes; axis++) {
        *item_bytes *= read_header_word(file, path);
        if (*item_bytes > MAX_PIXELS)
            errx(EXIT_TROUBLE, "%s has images over the limit of %d pixels", path, MAX_PIXELS);
    }
    int64_t bytes = *count * *item_bytes;
    if (bytes == 0)
        errx(EXIT_TROUBLE, "%s has no %s", path, content);
    if (bytes > MAX_FILE_BYTES)
        errx(EXIT_TROUBLE, "%s claims %" PRId64 " bytes, over the limit of 4 GiB", path, bytes);

    uint8_t *items = allocate(bytes, 1);
    bool whole = read_bytes(file, items, bytes);
    /* Reaching the end also makes zlib compare the checksum. */
    bool goes_on = whole && read_bytes(file, &(char){0}, 1);
    gzclose(file);
    if (whole && !goes_on)
        return items;
    free(items);
    errx(EXIT_TROUBLE, "%s %s the last of its %" PRId64 " %s", path,
         goes_on ? "goes on after" : "ends before", *count, content);
}

struct dataset dataset_read(const char *images_path, const char *labels_path) {
    struct dataset dataset = {};
    int64_t labels = 0;
    dataset.images = read_idx(images_path, "images", 3, &dataset.samples, &dataset.pixels);
    dataset.labels = read_idx(labels_path, "labels", 1, &labels, &(int64_t){0});
    if (labels != dataset.samples)
        errx(EXIT_TROUBLE, "%s has %" PRId64 " images, but %s has %" PRId64 " labels", images_path,
             dataset.samples, labels_path, labels);
    for (int64_t i = 0; i < labels; i++) {
        if (dataset.labels[i] >= dataset.classes)
            dataset.classes = dataset.labels[i] + 1;
    }
    return dataset;
}

static char *find_file(const char *folder, const char *part, const char *content) {
    char *path = nullptr;
    int length = asprintf(&path, "%s/%s-%s-ubyte.gz", folder, part, content);
    if (length < 0)
        err(EXIT_TROUBLE, "cannot name a file in %s", folder);
    if (access(path, F_OK) != 0)
        path[length - sizeof ".gz" + 1] = '\0';
    return path;
}

struct dataset dataset_read_folder(const char *folder, const char *part) {
    char *images = find_file(folder, part, "images-idx3");
    char *labels = find_file(folder, part, "labels-idx1");
    struct dataset dataset = dataset_read(images, labels);
    free(labels);
    free(images);
    return dataset;
}

void dataset_free(struct dataset *dataset) {
    free(dataset->labels);
    free(dataset->images);
}
