/* One job on any number of nodes, with nothing deployed and no seed given:
 *
 *     mpicc main.c lender.c $(pkg-config --cflags --libs seedd) -o seedd-mpi
 *     mpirun -n 4 --host a:2,b:2 ./seedd-mpi
 *
 * An even number of ranks forms two pipeline stages. Every rank draws weights of its own, and a
 * broadcast makes the replicas of each stage equal. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "lender.h"

enum {
    ROWS = 1500,
    COLUMNS = 1000
};

static float weights[ROWS][COLUMNS];

static void check(seedd_status status) {
    if (status == SEEDD_OK)
        return;
    fprintf(stderr, "%s\n", seedd_error_message());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

int main(int count, char **words) {
    MPI_Init(&count, &words);
    seedd_collectives collectives = lender_open(MPI_COMM_WORLD);
    int32_t stages = collectives.world_size % 2 == 0 ? 2 : 1;
    seedd_axis mesh[] = {{"dp", collectives.world_size / stages}, {"pp", stages}};
    seedd_job_options options = {
        .size = sizeof options, .mesh = mesh, .axis_count = 2, .collectives = &collectives};
    seedd_job *job;
    check(seedd_job_join(&options, &job));

    seedd_named_tensor named = {.name = "weights",
                                .tensor = {.data = weights, .ndim = 2, .shape = {ROWS, COLUMNS}}};
    uint64_t sent;
    seedd_broadcast_options sending = {.size = sizeof sending, .bytes_sent = &sent};
    check(seedd_generator_normal(seedd_job_generator(job), &named.tensor, 0, 0.02, nullptr));
    check(seedd_job_broadcast(job, &named, 1, &sending));
    check(seedd_job_verify(job, &named, 1, nullptr));

    uint64_t fingerprint[2];
    check(seedd_tensor_fingerprint(&named.tensor, nullptr, fingerprint));
    printf("rank %d: seed %" PRIu64 ", weights %016" PRIx64 ", %" PRIu64 " bytes sent\n",
           seedd_job_rank(job), seedd_job_seed(job), fingerprint[0], sent);

    seedd_job_close(job);
    lender_close(&collectives);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
