#pragma once

#include "client/draw/request.h"
#include "kernels/plan.h"

/* Checks the distribution and the addresses, and fills in all but the key and offset. It needs the
 * default floating-point modes. */
seedd_status plan_create(const struct draw_request *request, struct draw_plan *plan);
