/* Draws on a GPU. */
#pragma once

#include "client/draw/request.h"
#include "kernels/plan.h"

/* Runs before an offset is taken, for host tensors too. */
seedd_status device_check_draw(const struct draw_request *request);

/* Enqueues a plan that has elements. */
seedd_status device_draw(const struct draw_plan *plan, const struct draw_request *request);
