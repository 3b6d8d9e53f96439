#include "proto/plan.h"

#include <string.h>

#include "proto/error.h"
#include "proto/name.h"

static seedd_status check_mesh(const Wire__Plan *plan) {
    if (plan->n_mesh < 1 || plan->n_mesh > LIMIT_MESH_AXES)
        return FAIL(SEEDD_ERROR_ARGUMENT, "a mesh has 1 to %d axes, not %zu", LIMIT_MESH_AXES,
                    plan->n_mesh);
    double ranks = 1;
    for (size_t at = 0; at < plan->n_mesh; at++) {
        const Wire__Axis *axis = plan->mesh[at];
        TRY(name_check(axis->name, "axis"));
        if (axis->size < 1)
            return FAIL(SEEDD_ERROR_ARGUMENT, "axis \"%s\" has size %d", axis->name, axis->size);
        for (size_t earlier = 0; earlier < at; earlier++) {
            if (strcmp(axis->name, plan->mesh[earlier]->name) == 0)
                return FAIL(SEEDD_ERROR_ARGUMENT, "the mesh has axis \"%s\" twice", axis->name);
        }
        ranks *= axis->size;
    }
    if (ranks == plan->world_size)
        return SEEDD_OK;
    struct text mesh = {};
    plan_describe_mesh(plan, &mesh);
    return FAIL(SEEDD_ERROR_ARGUMENT, "the mesh %s has %.0f ranks, but the world size is %d",
                mesh.bytes, ranks, plan->world_size);
}

seedd_status plan_check(const Wire__Plan *plan, int32_t rank) {
    if (!plan)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the join describes no job");
    TRY(name_check(plan->name, "job"));
    if (*plan->token)
        TRY(name_check(plan->token, "launch"));
    if (plan->world_size < 1)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the world size is %d", plan->world_size);
    if (plan->world_size > LIMIT_WORLD_SIZE)
        return FAIL(SEEDD_ERROR_LIMIT, "the world size is %d, above the limit of %d",
                    plan->world_size, LIMIT_WORLD_SIZE);
    if (rank < 0 || rank >= plan->world_size)
        return FAIL(SEEDD_ERROR_ARGUMENT, "rank %d is out of range for world size %d", rank,
                    plan->world_size);
    if (plan->local_size < 1 || plan->local_size > plan->world_size)
        return FAIL(SEEDD_ERROR_ARGUMENT, "this node is to have %d ranks, but the world size is %d",
                    plan->local_size, plan->world_size);
    if (*plan->shared_token)
        TRY(name_check(plan->shared_token, "launch"));
    return check_mesh(plan);
}

bool plan_same_mesh(const Wire__Plan *a, const Wire__Plan *b) {
    bool same = a->n_mesh == b->n_mesh;
    for (size_t at = 0; same && at < a->n_mesh; at++)
        same = a->mesh[at]->size == b->mesh[at]->size &&
               strcmp(a->mesh[at]->name, b->mesh[at]->name) == 0;
    return same;
}

void plan_coordinates(const Wire__Plan *plan, int32_t rank, int32_t coordinates[LIMIT_MESH_AXES]) {
    for (size_t at = plan->n_mesh; at-- > 0;) {
        coordinates[at] = rank % plan->mesh[at]->size;
        rank /= plan->mesh[at]->size;
    }
}

int32_t plan_group_size(const Wire__Plan *plan, uint32_t axes) {
    return plan_group_position(plan, axes, plan->world_size - 1) + 1;
}

int32_t plan_group_position(const Wire__Plan *plan, uint32_t axes, int32_t rank) {
    int32_t coordinates[LIMIT_MESH_AXES];
    plan_coordinates(plan, rank, coordinates);
    int32_t position = 0;
    for (size_t at = 0; at < plan->n_mesh; at++) {
        if (axes >> at & 1)
            position = position * plan->mesh[at]->size + coordinates[at];
    }
    return position;
}

int32_t plan_group_member(const Wire__Plan *plan, uint32_t axes, int32_t rank, int32_t position) {
    int32_t member = 0;
    int32_t stride = 1;
    for (size_t at = plan->n_mesh; at-- > 0;) {
        int32_t size = plan->mesh[at]->size;
        if (axes >> at & 1) {
            member += position % size * stride;
            position /= size;
        } else {
            member += rank / stride % size * stride;
        }
        stride *= size;
    }
    return member;
}

void plan_describe_mesh(const Wire__Plan *plan, struct text *text) {
    for (size_t at = 0; at < plan->n_mesh; at++)
        text_append(text, "%s%s=%d", at ? " x " : "", plan->mesh[at]->name, plan->mesh[at]->size);
}
