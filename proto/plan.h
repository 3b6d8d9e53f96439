/* The shape of a job: what makes one valid, and where a rank is in its mesh. */
#pragma once

#include <seedd/status.h>

#include "proto/limits.h"
#include "proto/text.h"
#include "proto/wire.pb-c.h"

/* Everything about a join that can be judged without the other ranks. */
seedd_status plan_check(const Wire__Plan *plan, int32_t rank);

bool plan_same_mesh(const Wire__Plan *a, const Wire__Plan *b);

void plan_coordinates(const Wire__Plan *plan, int32_t rank, int32_t coordinates[LIMIT_MESH_AXES]);

/* A group is the ranks that differ only on the axes whose bits are set in `axes`. */
int32_t plan_group_size(const Wire__Plan *plan, uint32_t axes);
int32_t plan_group_position(const Wire__Plan *plan, uint32_t axes, int32_t rank);
int32_t plan_group_member(const Wire__Plan *plan, uint32_t axes, int32_t rank, int32_t position);

/* As in "dp=4 x tp=2". */
void plan_describe_mesh(const Wire__Plan *plan, struct text *text);
