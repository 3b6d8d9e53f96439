#include "client/device/driver.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* From cuda.h, which a build without the toolkit lacks. */
enum {
    ATTRIBUTE_MEMORY_TYPE = 2,
    ATTRIBUTE_IS_MANAGED = 8,
    ATTRIBUTE_DEVICE_ORDINAL = 9,
    MEMORY_TYPE_DEVICE = 2
};

static int (*get_attributes)(unsigned count, int *attributes, void **values, uint64_t pointer);
static int (*get_context)(void **context);
static int (*set_context)(void *context);

static atomic_bool found;
static _Atomic int64_t last_search;

/* A fork during dl_iterate_phdr would leave the loader locked in the child. */
static pthread_mutex_t searching = PTHREAD_MUTEX_INITIALIZER;

static void begin_search(void) {
    pthread_mutex_lock(&searching);
}

static void end_search(void) {
    pthread_mutex_unlock(&searching);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(begin_search, end_search, end_search);
}

static int match_driver(struct dl_phdr_info *object, size_t size, void *path) {
    (void)size;
    return strstr(object->dlpi_name, "/libcuda.so") &&
           snprintf(path, PATH_MAX, "%s", object->dlpi_name) > 0;
}

/* dlopen by name would search the disk each time that the driver is not loaded. */
bool driver_find(void) {
    if (found)
        return true;
    char path[PATH_MAX];
    begin_search();
    if (!found && dl_iterate_phdr(match_driver, path)) {
        void *driver = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
        if (driver) {
            get_attributes = dlsym(driver, "cuPointerGetAttributes");
            get_context = dlsym(driver, "cuCtxGetCurrent");
            set_context = dlsym(driver, "cuCtxSetCurrent");
            found = get_attributes && get_context && set_context;
        }
    }
    end_search();
    return found;
}

/* Loading the driver and creating a context take far longer than the 17 ms that one search is
 * trusted for, so no device pointer can appear in between. */
static bool driver_find_cheaply(void) {
    if (found)
        return true;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    int64_t period = now.tv_sec << 6 | now.tv_nsec >> 24;
    if (period == last_search)
        return false;
    bool loaded = driver_find();
    last_search = period;
    return loaded;
}

enum memory_kind driver_memory_kind(const void *pointer, int32_t *index) {
    unsigned type = 0;
    unsigned managed = 0;
    int attributes[] = {ATTRIBUTE_MEMORY_TYPE, ATTRIBUTE_IS_MANAGED, ATTRIBUTE_DEVICE_ORDINAL};
    void *values[] = {&type, &managed, index};
    /* The call fails, and starts nothing, while CUDA has not been started. */
    if (!driver_find_cheaply() || get_attributes(3, attributes, values, (uintptr_t)pointer) != 0)
        return MEMORY_HOST;
    if (managed)
        return MEMORY_MANAGED;
    return type == MEMORY_TYPE_DEVICE ? MEMORY_DEVICE : MEMORY_HOST;
}

void *driver_get_context(void) {
    void *context = nullptr;
    return get_context(&context) == 0 ? context : nullptr;
}

void driver_set_context(void *context) {
    set_context(context);
}
