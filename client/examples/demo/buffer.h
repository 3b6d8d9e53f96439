/* Floats on a rank's device, where seedd works on them, and on the host, where the network does.
 * Without a GPU both are one array, and the copies do nothing. */
#pragma once

#include <seedd.h>

struct buffer {
    int64_t count;
    float *host;
    float *placed;
};

/* Makes one of the GPUs this process's. Without any, returns the host. */
seedd_device choose_device(int rank, int ranks);

struct buffer buffer_create(seedd_device device, int64_t count);
void buffer_free(struct buffer *buffer);

void buffer_fill(struct buffer *buffer, float value);
void buffer_to_device(struct buffer *buffer);
void buffer_to_host(struct buffer *buffer);
