#define XXH_INLINE_ALL
#include "client/generator/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/error.h"

enum {
    FIRST_MARK_INSIDE_STEP = 256
};

/* The fields of a page_draw that share a word. */
struct summary {
    int32_t device;
    uint8_t kind, dtype, ndim, flags;
};

_Static_assert(SEEDD_OFFSETS_PER_STEP == 1 << PAGE_STEP_SHIFT && SEEDD_MAX_DIMS == PAGE_DIMS &&
                   LIMIT_STREAMS == 1 << 18,
               "the page follows the public headers");

static struct page *map_page(int fd) {
    if (fd < 0 || ftruncate(fd, sizeof(struct page)) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return MAP_FAILED;
    return mmap(NULL, sizeof(struct page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
}

seedd_status recorder_open(struct recorder *recorder) {
    /* Past this limit, ftruncate would kill the process with SIGXFSZ. */
    struct rlimit file_size;
    if (getrlimit(RLIMIT_FSIZE, &file_size) == 0 && file_size.rlim_cur < sizeof(struct page))
        return FAIL(SEEDD_ERROR_LIMIT,
                    "the shared page is a sparse file of %zu bytes: raise `ulimit -f`",
                    sizeof(struct page));
    int fd = memfd_create("seedd-page", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct page *page = map_page(fd);
    if (page == MAP_FAILED) {
        error_set_message("cannot make the shared page: %s", strerror(errno));
        if (fd >= 0)
            close(fd);
        return SEEDD_ERROR_SYSTEM;
    }
    /* A core dump or huge pages would fill the holes. */
    (void)madvise(page, sizeof *page, MADV_DONTDUMP);
    (void)madvise(page, sizeof *page, MADV_NOHUGEPAGE);
    page->header = (struct page_header){
        .magic = PAGE_MAGIC, .version = PAGE_VERSION, .device = PAGE_DEVICE_HOST};
    *recorder = (struct recorder){.page = page, .fd = fd};
    return SEEDD_OK;
}

void recorder_close(struct recorder *recorder) {
    munmap(recorder->page, sizeof *recorder->page);
    close(recorder->fd);
}

void recorder_add_stream(struct recorder *recorder, uint32_t index, uint32_t name_at,
                         const char *name, unsigned varies, struct stream_key key) {
    struct page *page = recorder->page;
    page->streams[index] = (struct page_stream){.name_at = name_at,
                                                .name_bytes = (uint16_t)strlen(name),
                                                .varies = (uint16_t)varies,
                                                .key = {key.low, key.high}};
    memcpy(page->names + name_at, name, page->streams[index].name_bytes);
    __atomic_store_n(&page->header.stream_count, index + 1, __ATOMIC_RELEASE);
}

static bool add_mark(struct recorder *recorder, const struct page_point *point, uint64_t steps) {
    uint32_t count = recorder->mark_count;
    unsigned thinnings =
        count < PAGE_EXACT_MARKS ? 0 : 1 + (count - PAGE_EXACT_MARKS) / PAGE_SPARSE_MARKS;
    uint64_t stride = UINT64_C(1) << 2 * thinnings;
    if (count == PAGE_MARKS || (point->offset >> PAGE_STEP_SHIFT) % stride != 0)
        return false;
    recorder->page->marks[count] = (struct page_mark){*point, steps};
    __atomic_store_n(&recorder->page->header.mark_count, ++recorder->mark_count, __ATOMIC_RELEASE);
    return true;
}

__attribute__((noinline)) static void end_step(struct recorder *recorder, struct page_point *point,
                                               uint64_t next_offset) {
    struct page_stream *stream = &recorder->page->streams[point->stream];
    struct page_mark *span = &recorder->page->marks[stream->latest_span % PAGE_MARKS];
    uint64_t place = page_place(point->lap, point->offset);
    if (span->steps > 0 && span->point.stream == point->stream &&
        span->point.step_digest == point->step_digest &&
        page_place(span->point.lap, span->point.offset) + span->steps == place)
        span->steps++;
    else if (add_mark(recorder, point, 1))
        stream->latest_span = recorder->mark_count - 1;
    point->past += page_steps_digest(point->step_digest, place, 1);
    point->lap += next_offset < point->offset && point->lap < PAGE_LAST_LAP;
    point->step_digest = point->count = point->rowless = 0;
}

static bool is_new(const struct page_point *point, uint64_t offset) {
    return offset > point->offset || point->count == 0 ||
           (point->offset >> PAGE_STEP_SHIFT) - (offset >> PAGE_STEP_SHIFT) > PAGE_REPLAY_STEPS;
}

static void move_point(struct recorder *recorder, struct page_point *point, uint64_t offset,
                       uint64_t signature, bool rows) {
    uint64_t step = offset >> PAGE_STEP_SHIFT;
    if (step != point->offset >> PAGE_STEP_SHIFT && point->count != 0)
        end_step(recorder, point, offset);
    /* Each signature holds its offset, so a sum is enough to tell orders apart. */
    point->offset = offset;
    point->step_digest += signature;
    point->rowless |= !rows;
    uint32_t count = ++point->count;
    if (count >= FIRST_MARK_INSIDE_STEP && count >> __builtin_ctz(count) < 8)
        add_mark(recorder, point, 0);
    recorder->page->header.step = step;
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A hash of what must agree between ranks that share a key. */
static uint64_t sign(const struct draw_request *request, const int64_t *shape, uint64_t offset) {
    const struct distribution *drawn = &request->distribution;
    bool rows = request->options.rows;
    /* No kind reads two of the fields that share a word. */
    uint64_t words[] = {
        offset % SEEDD_OFFSETS_PER_STEP << 32 | (uint64_t)rows << 16 |
            (uint64_t)request->out->dtype << 8 | drawn->kind,
        bits_of(drawn->low) ^ bits_of(drawn->mean_imaginary) ^ (uint64_t)drawn->integer_low,
        bits_of(drawn->high) ^ (uint64_t)drawn->integer_high,
        bits_of(drawn->mean) ^ bits_of(drawn->rate) ^ bits_of(drawn->p) ^ (rows ? 0 : drawn->n),
        bits_of(drawn->std),
        0,
    };
    /* A permutation's shape is only that of the slice. */
    if (!rows && drawn->kind != KIND_PERMUTATION) {
        for (int axis = 0; axis < request->out->ndim; axis++)
            words[5] = (words[5] + (uint64_t)shape[axis] + 1) * XXH_PRIME64_1;
    }
    return XXH3_64bits(words, sizeof words);
}

static inline void put_word(struct page_draw *const records[2], size_t at, uint64_t word,
                            uint64_t *check) {
    memcpy((char *)records[0] + at, &word, sizeof word);
    memcpy((char *)records[1] + at, &word, sizeof word);
    *check = page_check_add(*check, word);
}

/* Shows a draw that reached up to the offset before `reach`. It goes from registers straight to
 * both records: copying one that was just built would stall on its stores. */
static inline void publish(struct recorder *recorder, const struct page_point *point,
                           uint64_t offset, uint64_t reach, const int64_t *shape,
                           struct summary summary) {
    struct page *page = recorder->page;
    struct page_stream *stream = &page->streams[point->stream];
    uint64_t serial = ++recorder->draws;
    struct page_draw *const records[] = {&page->recent[serial % PAGE_RECENT_DRAWS], &stream->last};
    uint64_t check = 0;
    for (size_t at = 0; at < sizeof *point; at += sizeof(uint64_t))
        put_word(records, at, page_word(point, at), &check);
    put_word(records, offsetof(struct page_draw, serial), serial, &check);
    put_word(records, offsetof(struct page_draw, offset), offset, &check);
    put_word(records, offsetof(struct page_draw, device), page_word(&summary, 0), &check);
    for (size_t axis = 0; axis < summary.ndim; axis++)
        put_word(records, offsetof(struct page_draw, shape[axis]), (uint64_t)shape[axis], &check);
    records[0]->check = records[1]->check = check;

    page->header.draws = serial;
    stream->draws++;
    if (reach > stream->reach)
        stream->reach = reach;
}

void recorder_draw(struct recorder *recorder, struct page_point *point,
                   const struct draw_request *request, uint64_t offset) {
    const seedd_tensor *out = request->out;
    const seedd_draw_options *options = &request->options;
    const int64_t *shape = options->global_shape ? options->global_shape : out->shape;
    unsigned flags = (options->offset ? PAGE_DRAW_EXPLICIT : 0) |
                     (options->global_shape ? PAGE_DRAW_SHARD : 0) |
                     (options->rows ? PAGE_DRAW_ROWS : 0);
    uint64_t reach = offset + (offset < UINT64_MAX);
    if (options->device_address) {
        flags |= PAGE_DRAW_DEVICE_ADDRESS;
        reach = 0;
        recorder->page->streams[point->stream].undigested = 1;
    } else if (is_new(point, offset)) {
        flags |= PAGE_DRAW_NEW;
        move_point(recorder, point, offset, sign(request, shape, offset), options->rows);
    }
    struct summary summary = {out->device.type == SEEDD_HOST ? PAGE_DEVICE_HOST : out->device.index,
                              (uint8_t)request->distribution.kind, (uint8_t)out->dtype,
                              (uint8_t)out->ndim, (uint8_t)flags};
    recorder->page->header.device = summary.device;
    publish(recorder, point, offset, reach, shape, summary);
}

void recorder_advance(struct recorder *recorder, const struct page_point *point, uint64_t first,
                      uint64_t count) {
    publish(recorder, point, first, first + count, &(int64_t){(int64_t)count},
            (struct summary){.device = PAGE_DEVICE_HOST, .dtype = SEEDD_I64, .ndim = 1});
}
