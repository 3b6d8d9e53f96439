/* Runs the parts of a large job on threads. They last for one call, so there is no pool that a fork
 * could leave half alive, and nothing spins between calls. */
#pragma once

enum {
    MOST_THREADS = 256
};

/* Returns once `work` has run for every part in [0, parts), for up to MOST_THREADS parts. */
void parallel_run(void (*work)(void *context, int part, int parts), void *context, int parts);

/* SEEDD_THREADS, else OMP_NUM_THREADS or SLURM_CPUS_PER_TASK, and at most the processors that this
 * thread may use unless SEEDD_THREADS asks. 0 if SEEDD_THREADS is no positive number. */
int parallel_thread_limit(void);
