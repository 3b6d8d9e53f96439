/* Carries host tensors through a ring of slots in a memfd, which has no name to leave behind.
 *
 * The loads of all routes are numbered in one sequence, and load n goes through slot n % SLOTS. Its
 * source fills the slot once it is free, and its last reader frees it; other ranks pass over it.
 * The ring is small enough to stay in the cache, so main memory is read once and written once. */
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "client/broadcast/route.h"
#include "client/job/wait.h"

enum {
    SLOTS = 8,
    SLOT_BYTES = 512 << 10
};

struct slot {
    /* 2 * lap while it waits to be filled for that lap of the ring, and one more once it is. */
    alignas(64) _Atomic uint32_t turn;
    _Atomic int32_t readers;
};

struct ring {
    char loads[SLOTS][SLOT_BYTES];
    struct slot slots[SLOTS];
};

static seedd_status fail_system(const char *step) {
    return FAIL(SEEDD_ERROR_SYSTEM, "cannot %s shared memory: %m", step);
}

static seedd_status map_ring(int descriptor, struct ring **ring) {
    struct stat file;
    if (fstat(descriptor, &file) != 0 || file.st_size != sizeof **ring)
        return FAIL(SEEDD_ERROR_SYSTEM, "the group's shared memory did not arrive");
    *ring = mmap(nullptr, sizeof **ring, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    return *ring == MAP_FAILED ? fail_system("map") : SEEDD_OK;
}

static seedd_status share_ring(struct call *call, int descriptor, struct ring **ring) {
    struct exchange_result result;
    TRY(call_gather(call, (struct exchange_part){}, descriptor, &result));
    seedd_status status = map_ring(result.descriptor, ring);
    exchange_release(&result);
    return status;
}

static seedd_status open_ring(struct call *call, struct ring **ring) {
    if (call->group.position != 0)
        return share_ring(call, -1, ring);
    int descriptor = memfd_create("seedd-broadcast", MFD_CLOEXEC);
    if (descriptor < 0)
        return fail_system("create");
    seedd_status status = ftruncate(descriptor, sizeof **ring) == 0
                              ? share_ring(call, descriptor, ring)
                              : fail_system("size");
    close(descriptor);
    return status;
}

static seedd_status await_turn(struct call *call, struct slot *slot, uint32_t turn) {
    double stalled = wait_now() + CALL_STALL_SECONDS;
    for (uint32_t seen; (seen = atomic_load(&slot->turn)) != turn;) {
        double left = stalled - wait_now();
        if (left > 0) {
            struct timespec pause = {.tv_nsec = (long)(left * 1e9)};
            syscall(SYS_futex, &slot->turn, FUTEX_WAIT, seen, &pause, nullptr, 0);
        } else {
            TRY(call_report_stall(call));
            stalled = wait_now() + CALL_STALL_SECONDS;
        }
    }
    return SEEDD_OK;
}

static void end_turn(struct slot *slot) {
    atomic_fetch_add(&slot->turn, 1);
    syscall(SYS_futex, &slot->turn, FUTEX_WAKE, INT_MAX, nullptr, nullptr, 0);
}

static seedd_status carry(struct call *call, struct ring *ring, const struct route *route,
                          uint64_t number) {
    bool source = route_starts_here(route, call);
    for (struct route_cursor cursor = route_start(route); cursor.piece < cursor.end; number++) {
        struct slot *slot = &ring->slots[number % SLOTS];
        char *load = ring->loads[number % SLOTS];
        TRY(await_turn(call, slot, (uint32_t)(2 * (number / SLOTS)) + !source));
        for (struct segment part = {}; route_next(&cursor, SLOT_BYTES, &part);) {
            if (source)
                byte_view_read(&part.piece->entry->view, part.offset, part.size, load + part.place);
            else
                byte_view_write(&part.piece->entry->view, part.offset, part.size,
                                load + part.place);
        }
        if (source)
            atomic_store(&slot->readers, route->team->size - 1);
        if (source || atomic_fetch_sub(&slot->readers, 1) == 1)
            end_turn(slot);
    }
    return SEEDD_OK;
}

static seedd_status carry_all(struct call *call, struct ring *ring, struct routes routes) {
    /* Nothing is overwritten until every rank has the ring. */
    TRY(call_wait_together(call, "mapping shared memory", nullptr, nullptr));
    call->writing = true;
    uint64_t number = 0;
    for (const struct route *route = routes.list; route < routes.end; route++) {
        if (route->team->mine)
            TRY(carry(call, ring, route, number));
        number += howmany(route->bytes, SLOT_BYTES);
    }
    return call_wait_together(call, "the transfer", nullptr, nullptr);
}

seedd_status shared_memory_send(struct call *call, struct routes routes) {
    struct ring *ring = nullptr;
    TRY(open_ring(call, &ring));
    seedd_status status = carry_all(call, ring, routes);
    munmap(ring, sizeof *ring);
    return status;
}
