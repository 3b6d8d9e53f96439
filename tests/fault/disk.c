#include "tests/fault/disk.h"

#include <sqlite3.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/fault/chance.h"
#include "tests/support/ranks.h"

enum {
    SECTOR = 512,
    CAPACITY = 16 << 20,
    FILES = 3 /* the database, its log and its journal */
};

struct file {
    int64_t size, stored_size;
    bool dirty[CAPACITY / SECTOR];
    char cached[CAPACITY], stored[CAPACITY];
};

struct handle {
    sqlite3_file base;
    struct file *file;
};

static struct disk {
    enum fault fault;
    uint64_t nth, events;
    struct file files[FILES];
} *disk;

static bool mounted;
static const char *forced_synchronous;
static bool ignore_synchronous;
static sqlite3_mem_methods memory;

static bool strikes(enum fault fault) {
    if (!mounted || disk->fault != fault)
        return false;
    disk->events++;
    return disk->events == disk->nth || (fault == FAULT_FULL && disk_has_failed());
}

/* The linker sends the daemon's own allocations here. */
void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");

void *failing_malloc(size_t size) {
    return strikes(FAULT_ALLOCATION) ? nullptr : real_malloc(size);
}

void *failing_calloc(size_t count, size_t size) {
    return strikes(FAULT_ALLOCATION) ? nullptr : real_calloc(count, size);
}

static void *sqlite_allocate(int size) {
    return strikes(FAULT_ALLOCATION) ? nullptr : memory.xMalloc(size);
}

static void *sqlite_reallocate(void *old, int size) {
    return strikes(FAULT_ALLOCATION) ? nullptr : memory.xRealloc(old, size);
}

static struct file *file_named(const char *path) {
    return &disk->files[strstr(path, "-wal") ? 1 : strstr(path, "-journal") ? 2 : 0];
}

static struct file *file_of(sqlite3_file *handle) {
    return ((struct handle *)handle)->file;
}

static void put(struct file *file, const void *data, int64_t at, int64_t end) {
    require(end <= CAPACITY);
    if (data)
        memcpy(file->cached + at, data, end - at);
    else
        memset(file->cached + at, 0, end - at);
    for (int64_t sector = at / SECTOR; sector * SECTOR < end; sector++)
        file->dirty[sector] = true;
}

/* Each dirty sector reaches the disk with `percent` chance, and is clean either way. */
static void write_back(struct file *file, uint64_t percent, uint64_t *counter) {
    for (int64_t at = 0; at < MAX(file->size, file->stored_size); at += SECTOR) {
        if (file->dirty[at / SECTOR] && chance(counter, 100) < percent)
            memcpy(file->stored + at, file->cached + at, SECTOR);
        file->dirty[at / SECTOR] = false;
    }
    if (chance(counter, 100) < percent)
        file->stored_size = file->size;
}

static int read_file(sqlite3_file *handle, void *data, int size, sqlite3_int64 at) {
    require(at + size <= CAPACITY);
    memcpy(data, file_of(handle)->cached + at, size);
    return at + size <= file_of(handle)->size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_to_file(sqlite3_file *handle, const void *data, int size, sqlite3_int64 at) {
    struct file *file = file_of(handle);
    if (strikes(FAULT_DEATH))
        _exit(0);
    int code = strikes(FAULT_FULL)    ? SQLITE_FULL
               : strikes(FAULT_WRITE) ? SQLITE_IOERR_WRITE
                                      : SQLITE_OK;
    int64_t end = at + (code == SQLITE_OK ? size : size / 2);
    put(file, data, at, end);
    file->size = MAX(file->size, end);
    return code;
}

static int truncate_file(sqlite3_file *handle, sqlite3_int64 size) {
    struct file *file = file_of(handle);
    if (size < file->size)
        put(file, nullptr, size, file->size);
    file->size = size;
    return SQLITE_OK;
}

static int sync_file(sqlite3_file *handle, int flags) {
    (void)flags;
    if (strikes(FAULT_DEATH))
        _exit(0);
    bool failed = strikes(FAULT_SYNC);
    write_back(file_of(handle), failed ? 0 : 100, &(uint64_t){0});
    return failed ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int size_of_file(sqlite3_file *handle, sqlite3_int64 *size) {
    *size = file_of(handle)->size;
    return SQLITE_OK;
}

static int do_nothing(sqlite3_file *handle) {
    (void)handle;
    return 0;
}

static int lock_file(sqlite3_file *handle, int level) {
    (void)level;
    return do_nothing(handle);
}

static int is_reserved(sqlite3_file *handle, int *reserved) {
    *reserved = 0;
    return do_nothing(handle);
}

static int control(sqlite3_file *handle, int operation, void *argument) {
    (void)handle;
    bool ignored = ignore_synchronous && operation == SQLITE_FCNTL_PRAGMA &&
                   strcmp(((char **)argument)[1], "synchronous") == 0;
    return ignored ? SQLITE_OK : SQLITE_NOTFOUND;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *handle, int flags,
                     int *result) {
    static const sqlite3_io_methods methods = {.iVersion = 1,
                                               .xClose = do_nothing,
                                               .xRead = read_file,
                                               .xWrite = write_to_file,
                                               .xTruncate = truncate_file,
                                               .xSync = sync_file,
                                               .xFileSize = size_of_file,
                                               .xLock = lock_file,
                                               .xUnlock = lock_file,
                                               .xCheckReservedLock = is_reserved,
                                               .xFileControl = control,
                                               .xSectorSize = do_nothing,
                                               .xDeviceCharacteristics = do_nothing};
    (void)vfs;
    *(struct handle *)handle = (struct handle){{&methods}, file_named(path)};
    if (result)
        *result = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int sync_folder) {
    (void)vfs;
    (void)sync_folder;
    struct handle handle = {.file = file_named(path)};
    truncate_file(&handle.base, 0);
    write_back(handle.file, 100, &(uint64_t){0});
    return SQLITE_OK;
}

static int file_exists(sqlite3_vfs *vfs, const char *path, int flags, int *exists) {
    (void)vfs;
    (void)flags;
    *exists = file_named(path)->size > 0;
    return SQLITE_OK;
}

static int force_synchronous(sqlite3 *database) {
    char sql[96];
    snprintf(sql, sizeof sql, "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = %s",
             forced_synchronous);
    require(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
    ignore_synchronous = true;
    return SQLITE_OK;
}

void disk_mount(const char *synchronous) {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &memory);
    sqlite3_mem_methods failing = memory;
    failing.xMalloc = sqlite_allocate;
    failing.xRealloc = sqlite_reallocate;
    require(sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) == SQLITE_OK);
    sqlite3_config(SQLITE_CONFIG_LOOKASIDE, 0, 0);

    static sqlite3_vfs vfs;
    vfs = *sqlite3_vfs_find(nullptr);
    vfs.zName = "failing";
    vfs.szOsFile = sizeof(struct handle);
    vfs.xOpen = open_file;
    vfs.xDelete = delete_file;
    vfs.xAccess = file_exists;
    require(sqlite3_vfs_register(&vfs, true) == SQLITE_OK);
    forced_synchronous = synchronous;
    if (synchronous)
        sqlite3_auto_extension((void (*)(void))force_synchronous);
    mounted = true;
}

void disk_create(enum fault fault, uint64_t nth) {
    disk = ranks_share(sizeof *disk);
    disk->fault = fault;
    disk->nth = nth;
}

void disk_destroy(void) {
    munmap(disk, sizeof *disk);
}

uint64_t disk_events(void) {
    return disk->events;
}

bool disk_has_failed(void) {
    return disk->events >= disk->nth;
}

void disk_repair(void) {
    disk->fault = FAULT_NONE;
}

void disk_lose_power(uint64_t seed) {
    uint64_t counter = seed << 32;
    uint64_t percent = seed ? 50 + chance(&counter, 51) : 0;
    for (struct file *file = disk->files; file < disk->files + FILES; file++) {
        write_back(file, percent, &counter);
        put(file, nullptr, 0, file->size);
        put(file, file->stored, 0, file->size = file->stored_size);
    }
}
