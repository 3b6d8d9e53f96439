/* Exits with 0 if the NEON and scalar fingerprints of chunks agree. */
#include "kernels/fingerprint/fingerprint.h"
#include "tests/support/views.h"

int main(void) {
    char *data = seeded_bytes(CHUNK_BYTES + 1, 1);
    struct fingerprint scalar = {};
    struct fingerprint neon = {};
    for (size_t stripes = 1; stripes <= CHUNK_BYTES / STRIPE_BYTES; stripes++) {
        hash_chunk_scalar(data + stripes % 2, stripes, UINT64_C(3) << stripes, &scalar);
        hash_chunk_neon(data + stripes % 2, stripes, UINT64_C(3) << stripes, &neon);
    }
    free(data);
    return scalar.low != neon.low || scalar.high != neon.high;
}
