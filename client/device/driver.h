/* The few questions that the runtime cannot answer without starting CUDA or creating a context.
 * They go to the driver, and only if something in the process has loaded it. */
#pragma once

#include <stdint.h>

enum memory_kind {
    MEMORY_HOST,
    MEMORY_DEVICE,
    MEMORY_MANAGED
};

/* Looks for the driver now. Call it once the runtime has started. */
bool driver_find(void);

/* Sets `*index` for MEMORY_DEVICE. */
enum memory_kind driver_memory_kind(const void *pointer, int32_t *index);

/* These two need a driver_find that succeeded. */
void *driver_get_context(void);
void driver_set_context(void *context);
