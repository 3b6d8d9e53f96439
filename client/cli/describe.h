/* The JSON form of the daemon's records. An object's "text" is how tables show it. */
#pragma once

#include <jansson.h>

#include "proto/wire.pb-c.h"

json_t *describe_run(const Wire__Run *run);
json_t *describe_rank(const Wire__Rank *rank, const Wire__Run *run);

/* Null for NULL. */
json_t *describe_draw(const Wire__Draw *draw, const char *stream);

/* An object with ascending "ranks". */
json_t *describe_ranks(const int32_t *ranks, size_t count);
