/* What the manual's C fragments assume. A fragment has a scope of its own, so it may declare any of
 * these names again. */
#include <stdio.h>
#include <stdlib.h>

#include <seedd.h>

#ifdef WITH_CUDA
#include <cuda_runtime_api.h>
extern cudaStream_t stream;
extern cudaGraph_t graph;
extern cudaGraphExec_t executable;
extern seedd_address *stored;
extern void *device_memory;
#endif

#ifdef WITH_MPI
#include "lender.h"
#endif

static float memory[1 << 22];

int main(void) {
    seedd_job *job;
    seedd_job_options joining = {.size = sizeof joining, .name = "prelude"};
    if (seedd_job_join(&joining, &job))
        return fputs(seedd_error_message(), stderr), EXIT_FAILURE;
    seedd_generator *generator = seedd_job_generator(job);
    int32_t rank = seedd_job_rank(job), world_size = seedd_job_world_size(job);
    uint64_t step = 7, steps = 3;
    int64_t rows = 4, columns = 3, m = rows, n = columns;
    float w[4][3] = {{(float)rank}}, b[3] = {0};
    seedd_tensor x = {.data = memory, .ndim = 1, .shape = {16}};
    seedd_tensor y = {.data = memory + 16, .ndim = 1, .shape = {16}};
    {
#include "fragment.c"
    } /* Fragments ignore most statuses, but every failure leaves a message. */
    fputs(seedd_error_message(), stderr);
    return *seedd_error_message() ? EXIT_FAILURE : EXIT_SUCCESS;
}
