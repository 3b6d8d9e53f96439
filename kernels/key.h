/* Derives a stream's key from the seed, its name and the rank's place in the mesh. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct stream_key {
    uint64_t low, high;
};

enum key_domain {
    KEY_DOMAIN_STREAM,
    KEY_DOMAIN_LEASE
};

/* One axis that a stream varies over, and the rank's coordinate on it. */
struct key_axis {
    const char *name;
    uint64_t coordinate;
};

/* The axes have distinct names, and their order does not matter. */
struct stream_key key_derive(enum key_domain domain, uint64_t seed, const char *name,
                             const struct key_axis *axes, size_t axis_count);
