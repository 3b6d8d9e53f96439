/* Draws on a GPU. */
#pragma once

#include "client/draw/request.h"
#include "kernels/plan.h"

/* Refuses pointers that are not where the request says, on the host too. */
seedd_status device_check_memory(const struct draw_request *request);

/* Before a GPU kernel takes an offset: the rule for graph capture, and the GPU's self-check. */
seedd_status device_check_draw(const struct draw_request *request);

/* Enqueues a plan that has elements. */
seedd_status device_draw(const struct draw_plan *plan, const struct draw_request *request);
