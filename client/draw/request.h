/* A draw as the caller asked for it, before an engine runs it. */
#pragma once

#include <seedd/draw.h>

#include "client/tensor.h"
#include "kernels/distribution.h"

struct draw_request {
    struct distribution distribution;
    const seedd_tensor *out;
    const seedd_tensor *in; /* NULL unless the kind reads one */
    struct tensor_extent out_extent, in_extent;
    seedd_draw_options options;
    int64_t longest_sample; /* of a ragged batch */
};

/* Checks the tensors, shard and rows; the distribution is checked when it runs. */
seedd_status request_create(struct draw_request *request, struct distribution distribution,
                            const seedd_tensor *in, const seedd_tensor *out,
                            const seedd_draw_options *options);

static inline const int64_t *request_global_shape(const struct draw_request *request) {
    return request->options.global_shape ? request->options.global_shape : request->out->shape;
}
