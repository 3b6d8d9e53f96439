#include "daemon/jobs/block.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "proto/error.h"
#include "proto/gathered.h"

enum {
    LARGEST_INLINE_BYTES = 16 << 10
};

static size_t lay_out(const struct part *parts, int32_t count, struct gathered_entry *entries) {
    size_t end = count * sizeof *entries;
    for (int32_t at = 0; at < count; at++) {
        if (parts[at].original != at)
            continue;
        entries[at] = (struct gathered_entry){end, parts[at].size};
        end += (parts[at].size + GATHERED_ALIGNMENT - 1) / GATHERED_ALIGNMENT * GATHERED_ALIGNMENT;
    }
    for (int32_t at = 0; at < count; at++)
        entries[at] = entries[parts[at].original];
    return end;
}

static bool put(struct block *block, size_t at, const void *data, size_t size) {
    if (!block->bytes)
        return pwrite(block->fd, data, size, (off_t)at) == (ssize_t)size;
    memcpy(block->bytes + at, data, size);
    return true;
}

static bool fill(struct block *block, const struct part *parts, int32_t count,
                 struct gathered_entry *entries) {
    block->size = lay_out(parts, count, entries);
    bool good;
    if (block->size <= LARGEST_INLINE_BYTES)
        good = (block->bytes = calloc(1, block->size)) != nullptr;
    else
        good = (block->fd = memfd_create("seedd-gathered", MFD_CLOEXEC | MFD_ALLOW_SEALING)) >= 0 &&
               ftruncate(block->fd, (off_t)block->size) == 0;
    good = good && put(block, 0, entries, count * sizeof *entries);
    for (int32_t at = 0; good && at < count; at++)
        good = !parts[at].data || put(block, entries[at].at, parts[at].data, parts[at].size);
    const int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL;
    return good && (block->bytes || fcntl(block->fd, F_ADD_SEALS, seals) == 0);
}

seedd_status block_create(const struct part *parts, int32_t count, struct block *block) {
    *block = (struct block){.fd = -1};
    struct gathered_entry *entries = calloc(count, sizeof *entries);
    seedd_status status = SEEDD_OK;
    if (!entries || !fill(block, parts, count, entries)) {
        status = FAIL(SEEDD_ERROR_MEMORY, "the daemon cannot hold the %zu bytes gathered: %s",
                      block->size, strerror(errno));
        block_release(block);
    }
    free(entries);
    return status;
}

void block_release(struct block *block) {
    free(block->bytes);
    if (block->fd >= 0)
        close(block->fd);
}
