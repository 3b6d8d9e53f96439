/* Locks that a forked child never finds held. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include <seedd/status.h>

/* Never 0, and higher in a child than in its parent. */
extern uint32_t fork_generation __attribute__((visibility("hidden")));

/* Call it before making anything that holds one of these locks. */
seedd_status fork_watch(void);

/* fork waits while any thread is in between, so a child sees no half-made change. No nesting. */
void fork_block(void);
void fork_allow(void);

/* For long work. It blocks fork too. */
void slow_lock(pthread_mutex_t *mutex);
void slow_unlock(pthread_mutex_t *mutex);

/* For a few dozen instructions, at the cost of one atomic operation. It holds its owner's
 * generation, so in a child a lock that the parent held counts as free. Zero is free too. */
typedef _Atomic uint32_t quick_mutex;

void quick_lock_contended(quick_mutex *mutex);

static inline void quick_lock(quick_mutex *mutex) {
    if (atomic_exchange_explicit(mutex, fork_generation, memory_order_acquire) == fork_generation)
        quick_lock_contended(mutex);
}

static inline void quick_unlock(quick_mutex *mutex) {
    atomic_store_explicit(mutex, 0, memory_order_release);
}
