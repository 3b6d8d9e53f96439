#pragma once

#include "kernels/cpu/isa.h"
#include "kernels/plan.h"

/* Draws one of `parts` disjoint, roughly equal parts of a plan that has elements. */
void walk_part(const struct draw_plan *plan, enum isa isa, int part, int parts);
