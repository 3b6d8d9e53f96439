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
};
