/* Strided copies of every element size, at every alignment. */
#include <stdlib.h>
#include <string.h>

#include "client/device/device.h"
#include "kernels/dtype.h"
#include "tests/gpu/harness.h"

enum {
    ROWS = 37,
    COLUMNS = 211,
    PITCH = 40,
    BYTES = COLUMNS * PITCH * 16 + 16
};

static char strided[BYTES], packed[BYTES];

/* The view is transposed, has gaps, and runs backwards along its rows. */
static void check_copies(seedd_dtype dtype, size_t misalignment) {
    size_t size = dtype_bytes(dtype);
    size_t start = misalignment + (ROWS - 1) * size;
    size_t packed_bytes = size * ROWS * COLUMNS;
    memset(strided, 0, BYTES);
    char *device_strided = gpu_clone(strided, BYTES);
    char *device_packed = gpu_clone(strided, packed_bytes);
    for (size_t i = 0; i < packed_bytes; i++) {
        size_t row = i / size / COLUMNS;
        size_t column = i / size % COLUMNS;
        packed[i] = (char)(i * 131 + i / 251 + 1);
        strided[start - row * size + column * PITCH * size + i % size] = packed[i];
    }
    seedd_tensor tensor = {.data = device_strided + start,
                           .dtype = dtype,
                           .device = {SEEDD_CUDA, 0},
                           .ndim = 2,
                           .shape = {ROWS, COLUMNS},
                           .strides = (int64_t[]){-1, PITCH}};
    void *block = malloc(packed_bytes);
    REQUIRE(block, "out of memory");
    REQUIRE_OK(device_upload_owned(memcpy(block, packed, packed_bytes), &tensor, nullptr));
    REQUIRE_OK(device_pack(&tensor, device_packed, nullptr));
    REQUIRE(gpu_equals(device_strided, strided, BYTES), "unpacking %s", dtype_name(dtype));
    REQUIRE(gpu_equals(device_packed, packed, packed_bytes), "packing %s", dtype_name(dtype));
    REQUIRE_CUDA(cudaFree(device_packed));
    REQUIRE_CUDA(cudaFree(device_strided));
}

int main(void) {
    gpu_count_or_skip();
    for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        for (size_t misalignment = 0; misalignment <= 8; misalignment++)
            check_copies(dtype, misalignment);
    }
    return 0;
}
