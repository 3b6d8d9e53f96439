/* Turns a plan into kernel launches on the current GPU. */
#pragma once

#include <seedd/generator.h>

#include "kernels/plan.h"

struct launch_options {
    const seedd_address *device_address; /* if set, the plan's offset is added to its own */
    void *stream;
    int64_t most_elements; /* for one launch: at most DRAW_LAUNCH_ELEMENTS */
};

seedd_status launch_draw(const struct draw_plan *plan, const struct launch_options *options);
