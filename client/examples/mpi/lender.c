#include "lender.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A communicator for each list of ranks that seedd has used. The first has all ranks. */
struct team {
    struct team *next;
    MPI_Comm comm;
    int32_t count;
    int32_t ranks[];
};

static void give_up(MPI_Comm comm, const char *cause) {
    fprintf(stderr, "seedd's MPI collectives: %s\n", cause);
    MPI_Abort(comm, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static struct team *team_create(MPI_Comm parent, int32_t count) {
    struct team *team = calloc(1, sizeof *team + count * sizeof *team->ranks);
    if (!team)
        give_up(parent, "out of memory");
    team->count = count;
    return team;
}

/* Unlike MPI_Comm_split, MPI_Comm_create_group involves only the members. It has no deadline. */
static MPI_Comm comm_for(struct team *world, const seedd_collective *collective) {
    size_t bytes = collective->count * sizeof *collective->ranks;
    if (collective->count == world->count)
        return world->comm;
    for (struct team *team = world->next; team; team = team->next) {
        if (team->count == collective->count && memcmp(team->ranks, collective->ranks, bytes) == 0)
            return team->comm;
    }
    struct team *team = team_create(world->comm, collective->count);
    memcpy(team->ranks, collective->ranks, bytes);
    MPI_Group everyone;
    MPI_Group members;
    MPI_Comm_group(world->comm, &everyone);
    MPI_Group_incl(everyone, team->count, team->ranks, &members);
    MPI_Comm_create_group(world->comm, members, 0, &team->comm);
    MPI_Group_free(&members);
    MPI_Group_free(&everyone);
    team->next = world->next;
    world->next = team;
    return team->comm;
}

/* MPI cannot cancel a collective, which would go on writing to seedd's buffers after a return. So
 * a deadline ends the whole run, as every other MPI error does here. */
static seedd_status finish(MPI_Comm comm, MPI_Request *request, double timeout) {
    double deadline = MPI_Wtime() + timeout;
    for (int done = 0;;) {
        MPI_Test(request, &done, MPI_STATUS_IGNORE);
        if (done)
            return SEEDD_OK;
        if (MPI_Wtime() > deadline)
            give_up(comm, "a rank did not take part before the deadline");
    }
}

/* seedd gives at most 4 MiB at a time, so sizes fit in an int. */
static seedd_status all_gather(void *world, const seedd_collective *collective, const void *mine,
                               void *all, size_t bytes) {
    MPI_Comm comm = comm_for(world, collective);
    MPI_Request request;
    MPI_Iallgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, comm, &request);
    return finish(comm, &request, collective->timeout);
}

static seedd_status broadcast(void *world, const seedd_collective *collective, int32_t source,
                              void *data, size_t bytes) {
    MPI_Comm comm = comm_for(world, collective);
    MPI_Request request;
    MPI_Ibcast(data, (int)bytes, MPI_BYTE, source, comm, &request);
    return finish(comm, &request, collective->timeout);
}

seedd_collectives lender_open(MPI_Comm comm) {
    struct team *world = team_create(comm, 0);
    MPI_Comm_dup(comm, &world->comm);
    MPI_Comm_set_errhandler(world->comm, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_size(comm, &world->count);
    seedd_collectives collectives = {.size = sizeof collectives,
                                     .world_size = world->count,
                                     .all_gather = all_gather,
                                     .broadcast = broadcast,
                                     .context = world};
    MPI_Comm_rank(comm, &collectives.rank);
    return collectives;
}

void lender_close(seedd_collectives *collectives) {
    for (struct team *team = collectives->context, *next; team; team = next) {
        next = team->next;
        MPI_Comm_free(&team->comm);
        free(team);
    }
}
