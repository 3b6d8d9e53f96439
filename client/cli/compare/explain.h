/* Puts findings into words, and into JSON. */
#pragma once

#include <jansson.h>

#include "client/cli/compare/compare.h"

/* `numbers` are those of the two runs of a diff, or NULL if ranks were compared. */
json_t *explain_finding(const struct finding *finding, const uint64_t *numbers);
