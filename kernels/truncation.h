#pragma once

#include "kernels/recipe.h"

/* Chooses a truncated normal's transform and works out all its constants but the bounds. Returns
 * NULL, or why it cannot be drawn. */
const char *truncation_prepare(const struct distribution *distribution, struct recipe *recipe);
