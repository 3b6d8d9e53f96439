#include "allreduce.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "check.h"

struct allreduce {
    pthread_barrier_t barrier;
    int ranks;
    int64_t count;
    float slots[]; /* [ranks, count] */
};

void *allocate_shared(size_t bytes) {
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        err(EXIT_TROUBLE, "cannot map %zu bytes", bytes);
    return memory;
}

struct allreduce *allreduce_create(int ranks, int64_t count) {
    struct allreduce *allreduce =
        allocate_shared(sizeof *allreduce + ranks * count * sizeof *allreduce->slots);
    allreduce->ranks = ranks;
    allreduce->count = count;
    pthread_barrierattr_t shared;
    pthread_barrierattr_init(&shared);
    pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    errno = pthread_barrier_init(&allreduce->barrier, &shared, ranks);
    if (errno)
        err(EXIT_TROUBLE, "cannot make a barrier");
    return allreduce;
}

void allreduce_average(struct allreduce *allreduce, int rank, float *values) {
    int64_t count = allreduce->count;
    float share = 1.0F / (float)allreduce->ranks;
    memcpy(allreduce->slots + rank * count, values, count * sizeof *values);
    memset(values, 0, count * sizeof *values);
    pthread_barrier_wait(&allreduce->barrier);
    for (int other = 0; other < allreduce->ranks; other++) {
        for (int64_t i = 0; i < count; i++)
            values[i] += share * allreduce->slots[other * count + i];
    }
    pthread_barrier_wait(&allreduce->barrier);
}
