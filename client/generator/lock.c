#include "client/generator/lock.h"

#include <time.h>

#include "proto/error.h"

enum {
    SPINS_BEFORE_SLEEP = 4096
};

uint32_t fork_generation = 1;

/* Writers go first, or threads that draw without pause would keep fork waiting for ever. */
static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static int watch_error;

static void before_fork(void) {
    pthread_rwlock_wrlock(&gate);
}

static void in_child(void) {
    /* Unlocking would hand the gate to waiting threads that the child does not have. */
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    fork_generation++;
}

static void start_watching(void) {
    watch_error = pthread_atfork(before_fork, fork_allow, in_child);
}

seedd_status fork_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_watching);
    return watch_error ? FAIL(SEEDD_ERROR_MEMORY, "no memory for a fork handler") : SEEDD_OK;
}

void fork_block(void) {
    pthread_rwlock_rdlock(&gate);
}

void fork_allow(void) {
    pthread_rwlock_unlock(&gate);
}

void slow_lock(pthread_mutex_t *mutex) {
    fork_block();
    pthread_mutex_lock(mutex);
}

void slow_unlock(pthread_mutex_t *mutex) {
    pthread_mutex_unlock(mutex);
    fork_allow();
}

void quick_lock_contended(quick_mutex *mutex) {
    do {
        for (int spins = 0; atomic_load_explicit(mutex, memory_order_relaxed) != 0; spins++) {
            /* The owner has lost its core. Unlike a yield, sleep lets in a lower priority. */
            if (spins >= SPINS_BEFORE_SLEEP)
                nanosleep(&(struct timespec){.tv_nsec = 1000}, nullptr);
        }
    } while (atomic_exchange_explicit(mutex, fork_generation, memory_order_acquire) != 0);
}
