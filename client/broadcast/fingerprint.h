/* Fingerprints of device tensors. */
#pragma once

#include <seedd/status.h>

#include "kernels/fingerprint/fingerprint.h"

struct hash_order {
    const struct byte_view *view; /* not empty */
    struct fingerprint *result;
};

/* Hashes views on the current GPU, with one launch and one wait however many there are. */
seedd_status fingerprint_on_gpu(const struct hash_order *orders, size_t count, void *stream);
