#define XXH_INLINE_ALL
#include "client/generator/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include <seedd/sampler.h>

#include "proto/error.h"

enum {
    FIRST_MARK_INSIDE_STEP = 256
};

static_assert(SEEDD_OFFSETS_PER_STEP == 1 << PAGE_STEP_SHIFT && SEEDD_MAX_DIMS == PAGE_DIMS &&
                  (LIMIT_STREAMS - 1) >> 18 == 0,
              "the page follows the public headers");

static struct page *map_page(int fd) {
    if (fd < 0 || ftruncate(fd, sizeof(struct page)) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return MAP_FAILED;
    return mmap(nullptr, sizeof(struct page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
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

__attribute__((noinline)) static bool add_mark(struct recorder *recorder,
                                               const struct page_point *point, uint64_t steps) {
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

static void end_rows(struct recorder *recorder) {
    struct page *page = recorder->page;
    struct page_row_span ended = page->header.open_rows;
    uint32_t count = recorder->row_span_count;
    if (count >= PAGE_EXACT_ROW_SPANS) {
        ended.lowest = 0;
        ended.highest = PAGE_ROWS_UNKNOWN;
    }
    struct page_row_span *last = &page->row_spans[count ? count - 1 : 0];
    uint64_t stride = last->steps == 1 ? ended.lowest - last->lowest : last->stride;
    if (count > 0 && last->step + last->steps == ended.step &&
        last->lowest + last->steps * stride == ended.lowest &&
        last->highest + last->steps * stride == ended.highest) {
        last->stride = stride;
        __atomic_store_n(&last->steps, last->steps + 1, __ATOMIC_RELEASE);
    } else if (count < PAGE_ROW_SPANS) {
        page->row_spans[count] = ended;
        __atomic_store_n(&page->header.row_span_count, ++recorder->row_span_count,
                         __ATOMIC_RELEASE);
    }
}

static void widen(struct page_row_span *span, uint64_t lowest, uint64_t highest) {
    span->lowest = MIN(span->lowest, lowest);
    span->highest = MAX(span->highest, highest);
}

__attribute__((noinline)) static void add_batch(struct recorder *recorder, const seedd_rows *rows) {
    struct page_row_span *open = &recorder->page->header.open_rows;
    struct page_row_span span = *open;
    if (span.steps == 0 || span.step != recorder->batch.step) {
        if (span.steps > 0)
            end_rows(recorder);
        span = (struct page_row_span){recorder->batch.step, 1, .lowest = UINT64_MAX};
        /* A reader tells by the step that the rest may be another's. */
        __atomic_store_n(&open->step, span.step, __ATOMIC_SEQ_CST);
    }
    if (rows->ids && rows->ids_on_device) {
        widen(&span, 0, PAGE_ROWS_UNKNOWN);
    } else if (rows->ids) {
        for (const uint64_t *id = rows->ids; id < rows->ids + rows->count; id++) {
            if (*id < SEEDD_FIRST_FILLER_ROW)
                widen(&span, *id, *id);
        }
    } else if (rows->count > 0 && rows->first < SEEDD_FIRST_FILLER_ROW) {
        widen(&span, rows->first, MIN(rows->first + rows->count, SEEDD_FIRST_FILLER_ROW) - 1);
    }
    *open = span;
}

static inline void note_rows(struct recorder *recorder, const struct page_point *point,
                             const seedd_draw_options *options, uint64_t offset) {
    const seedd_rows *rows = options->rows;
    uint64_t step = offset >> PAGE_STEP_SHIFT;
    /* A given offset in step 0 is often no place in the run, but an epoch or a tensor's number. */
    if (options->device_address || (options->offset && step == 0) ||
        recorder->page->streams[point->stream].varies)
        return;
    bool listed = rows->ids && !rows->ids_on_device && rows->count > 0;
    struct noted_batch batch = {step, rows->count, listed ? rows->ids[0] : rows->first,
                                listed ? rows->ids[rows->count - 1] : !rows->ids};
    const struct noted_batch *noted = &recorder->batch;
    if (batch.step == noted->step && batch.count == noted->count &&
        batch.first_id == noted->first_id && batch.last_id == noted->last_id)
        return;
    recorder->batch = batch;
    add_batch(recorder, rows);
}

static bool is_new(const struct page_point *point, uint64_t offset) {
    return offset > point->offset || point->count == 0 ||
           (point->offset >> PAGE_STEP_SHIFT) - (offset >> PAGE_STEP_SHIFT) > PAGE_REPLAY_STEPS;
}

static uint64_t fold(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* A hash of what must agree between ranks that share a key. */
static uint64_t sign(const struct draw_request *request, uint64_t shape_hash, uint64_t offset) {
    const struct distribution *drawn = &request->distribution;
    /* With rows the shape is only this rank's, and a permutation's is only that of the slice. */
    uint64_t extent = request->options.rows             ? XXH_PRIME64_5
                      : drawn->kind == KIND_PERMUTATION ? drawn->n
                                                        : drawn->n ^ shape_hash;
    /* No kind reads two of the fields that share a word. */
    uint64_t low =
        bits_of(drawn->low) ^ bits_of(drawn->mean_imaginary) ^ (uint64_t)drawn->integer_low;
    uint64_t high = bits_of(drawn->high) ^ (uint64_t)drawn->integer_high;
    uint64_t middle = bits_of(drawn->mean) ^ bits_of(drawn->rate) ^ bits_of(drawn->p);
    uint64_t label = offset << (64 - PAGE_STEP_SHIFT) | request->out->dtype << 8 | drawn->kind;
    uint64_t hash = fold(low ^ XXH_PRIME64_1, high ^ XXH_PRIME64_2);
    hash = fold(hash ^ middle, bits_of(drawn->std) ^ XXH_PRIME64_3);
    return fold(hash ^ extent, label ^ XXH_PRIME64_4);
}

/* A draw goes from registers straight to its two records: copying one that was just built would
 * stall on its stores. */
struct records {
    struct page_stream *stream;
    struct page_draw *recent;
    uint64_t check;
};

static inline struct records begin_records(struct recorder *recorder, uint32_t stream,
                                           const int64_t *shape, int ndim) {
    struct page *page = recorder->page;
    struct records records = {&page->streams[stream],
                              &page->recent[++recorder->draws % PAGE_RECENT_DRAWS], 0};
    for (int axis = 0; axis < ndim; axis++) {
        int64_t extent = shape[axis];
        records.recent->shape[axis] = records.stream->last.shape[axis] = extent;
        records.check = page_shape_add(records.check, extent);
    }
    return records;
}

static inline void put_word(struct records *records, size_t at, uint64_t word) {
    memcpy((char *)records->recent + at, &word, sizeof word);
    memcpy((char *)&records->stream->last + at, &word, sizeof word);
    records->check = page_check_add(records->check, word);
}

/* The fields of a page_draw that share a word. */
struct summary {
    int32_t device;
    uint8_t kind, dtype, ndim, is_new;
};

static inline void publish(struct recorder *recorder, struct records records,
                           const struct page_point *point, uint64_t offset,
                           struct summary summary) {
    struct page *page = recorder->page;
    uint64_t serial = recorder->draws;
    put_word(&records, offsetof(struct page_point, offset), point->offset);
    put_word(&records, offsetof(struct page_point, step_digest), point->step_digest);
    put_word(&records, offsetof(struct page_point, past), point->past);
    put_word(&records, offsetof(struct page_point, count),
             page_word(point, offsetof(struct page_point, count)));
    put_word(&records, offsetof(struct page_draw, serial), serial);
    put_word(&records, offsetof(struct page_draw, offset), offset);
    put_word(&records, offsetof(struct page_draw, device), page_word(&summary, 0));
    records.recent->check = records.stream->last.check = records.check;
    records.stream->draws++;
    page->header.draws = serial;
}

static inline void reach(struct page_stream *stream, uint64_t end) {
    if (end > stream->reach)
        stream->reach = end;
}

static inline struct summary summarise(const struct draw_request *request, bool new_draw) {
    const seedd_tensor *out = request->out;
    return (struct summary){out->device.type == SEEDD_HOST ? PAGE_DEVICE_HOST : out->device.index,
                            (uint8_t)request->distribution.kind, (uint8_t)out->dtype,
                            (uint8_t)out->ndim, new_draw};
}

/* Each caller gets its own copy, without the other's branches and registers. */
__attribute__((always_inline)) static inline void record(struct recorder *recorder,
                                                         struct page_point *point,
                                                         const struct draw_request *request,
                                                         uint64_t offset, bool new_draw) {
    const seedd_draw_options *options = &request->options;
    struct records records = begin_records(
        recorder, point->stream,
        options->global_shape ? options->global_shape : request->out->shape, request->out->ndim);
    if (new_draw) {
        point->count++;
        /* Each signature holds its offset, so a sum is enough to tell orders apart. */
        point->step_digest += sign(request, records.check, offset);
        point->offset = offset;
        recorder->page->header.step = offset >> PAGE_STEP_SHIFT;
    }
    if (!new_draw && options->device_address)
        records.stream->undigested = 1;
    else
        reach(records.stream, offset + (offset < UINT64_MAX));
    struct summary summary = summarise(request, new_draw);
    recorder->page->header.device = summary.device;
    publish(recorder, records, point, offset, summary);
}

__attribute__((noinline)) static void record_replay(struct recorder *recorder,
                                                    struct page_point *point,
                                                    const struct draw_request *request,
                                                    uint64_t offset) {
    record(recorder, point, request, offset, false);
}

void recorder_draw(struct recorder *recorder, struct page_point *point,
                   const struct draw_request *request, uint64_t offset) {
    if (request->options.rows)
        note_rows(recorder, point, &request->options, offset);
    if (request->options.device_address || !is_new(point, offset)) {
        record_replay(recorder, point, request, offset);
        return;
    }
    if ((offset ^ point->offset) >> PAGE_STEP_SHIFT && point->count != 0)
        end_step(recorder, point, offset);
    if (!point->rowless && !request->options.rows)
        point->rowless = 1;
    record(recorder, point, request, offset, true);
    uint32_t count = point->count;
    if (count >= FIRST_MARK_INSIDE_STEP && count >> __builtin_ctz(count) < 8)
        add_mark(recorder, point, 0);
}

void recorder_advance(struct recorder *recorder, const struct page_point *point, uint64_t first,
                      uint64_t count) {
    struct records records = begin_records(recorder, point->stream, &(int64_t){(int64_t)count}, 1);
    reach(records.stream, first + count);
    publish(recorder, records, point, first,
            (struct summary){.device = PAGE_DEVICE_HOST, .dtype = SEEDD_I64, .ndim = 1});
}
