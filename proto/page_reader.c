#include "proto/page_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "kernels/dtype.h"
#include "kernels/kind.h"
#include "proto/error.h"
#include "proto/name.h"

enum {
    TORN_READ_TRIES = 8,
    STREAMS_PER_READ = 128,
    NAME_BYTES_PER_READ = 4096
};

static_assert(sizeof(struct page_draw) == 128 && sizeof(struct page_stream) == 192 &&
                  sizeof(struct page_header) == 128 && sizeof(struct page_mark) == 40,
              "another layout needs another PAGE_VERSION");

static seedd_status copy_out(int fd, size_t at, void *to, size_t bytes) {
    ssize_t copied = pread(fd, to, bytes, (off_t)at);
    if (copied != (ssize_t)bytes)
        return FAIL(SEEDD_ERROR_PROTOCOL, "cannot read the page: %s",
                    copied < 0 ? strerror(errno) : "it is too short");
    return SEEDD_OK;
}

seedd_status page_check(int fd) {
    /* Only files in memory have seals, so no later read can wait for a disk or a FUSE server. */
    const int needed = F_SEAL_SHRINK | F_SEAL_GROW;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || (seals & needed) != needed)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the page is not a sealed memfd");
    struct stat file;
    if (fstat(fd, &file) != 0 || file.st_size != sizeof(struct page))
        return FAIL(SEEDD_ERROR_PROTOCOL, "the page's size is not %zu bytes", sizeof(struct page));
    struct page_header header;
    return page_read_header(fd, &header);
}

seedd_status page_read_header(int fd, struct page_header *header) {
    TRY(copy_out(fd, 0, header, sizeof *header));
    if (header->magic != PAGE_MAGIC)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the page's header is damaged");
    if (header->version != PAGE_VERSION)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the page has version %u, not %d", header->version,
                    PAGE_VERSION);
    if (header->stream_count > LIMIT_STREAMS || header->mark_count > PAGE_MARKS ||
        header->row_span_count > PAGE_ROW_SPANS || header->device < PAGE_DEVICE_HOST)
        return FAIL(SEEDD_ERROR_PROTOCOL, "the page's header is out of range");
    return SEEDD_OK;
}

static bool is_whole(const struct page_draw *draw) {
    return draw->kind < KIND_END && draw->dtype < DTYPE_COUNT && draw->ndim <= PAGE_DIMS &&
           draw->device >= PAGE_DEVICE_HOST && draw->check == page_draw_check(draw);
}

static seedd_status check_range(const struct page_stream *stream, uint32_t index) {
    size_t bytes = stream->name_bytes;
    if (bytes > LIMIT_NAME_BYTES || stream->name_at > LIMIT_STREAM_NAME_BYTES - bytes ||
        stream->varies >> LIMIT_MESH_AXES)
        return FAIL(SEEDD_ERROR_PROTOCOL, "stream %u of the page is out of range", index);
    return SEEDD_OK;
}

static seedd_status finish_name(char *name, size_t bytes, uint32_t index) {
    name[bytes] = '\0';
    if (strlen(name) != bytes || name_check(name, "stream") != SEEDD_OK)
        return FAIL(SEEDD_ERROR_PROTOCOL, "stream %u of the page has a damaged name", index);
    return SEEDD_OK;
}

seedd_status page_read_stream(int fd, uint32_t index, struct page_stream *stream,
                              char name[static LIMIT_NAME_BYTES + 1]) {
    if (index >= LIMIT_STREAMS)
        return FAIL(SEEDD_ERROR_ARGUMENT, "a page has no stream %u", index);
    bool whole = false;
    for (int tries = 0; !whole && tries < TORN_READ_TRIES; tries++) {
        TRY(copy_out(fd, offsetof(struct page, streams) + index * sizeof *stream, stream,
                     sizeof *stream));
        whole = is_whole(&stream->last);
    }
    if (!whole || stream->last.point.stream != index)
        stream->last = (struct page_draw){.point.stream = index};

    TRY(check_range(stream, index));
    TRY(copy_out(fd, offsetof(struct page, names) + stream->name_at, name, stream->name_bytes));
    return finish_name(name, stream->name_bytes, index);
}

seedd_status page_visit_streams(int fd, uint32_t first, uint32_t end, page_visitor *visit,
                                void *context) {
    struct page_stream streams[STREAMS_PER_READ];
    char names[NAME_BYTES_PER_READ];
    size_t names_at = 0;
    size_t names_end = 0;
    for (uint32_t index = first; index < end; index++) {
        struct page_stream *stream = &streams[(index - first) % STREAMS_PER_READ];
        if (stream == streams)
            TRY(copy_out(fd, offsetof(struct page, streams) + index * sizeof *stream, streams,
                         MIN(end - index, STREAMS_PER_READ) * sizeof *stream));
        TRY(check_range(stream, index));
        if (stream->name_at < names_at || stream->name_at + stream->name_bytes > names_end) {
            names_at = stream->name_at;
            names_end = MIN(names_at + sizeof names, LIMIT_STREAM_NAME_BYTES);
            TRY(copy_out(fd, offsetof(struct page, names) + names_at, names, names_end - names_at));
        }
        char name[LIMIT_NAME_BYTES + 1];
        memcpy(name, names + (stream->name_at - names_at), stream->name_bytes);
        TRY(finish_name(name, stream->name_bytes, index));
        TRY(visit(stream, name, context));
    }
    return SEEDD_OK;
}

static int compare_serials(const void *left, const void *right) {
    uint64_t a = ((const struct page_draw *)left)->serial;
    uint64_t b = ((const struct page_draw *)right)->serial;
    return (a > b) - (a < b);
}

seedd_status page_read_recent(int fd, const struct page_header *header,
                              struct page_draw draws[static PAGE_RECENT_DRAWS], size_t *count) {
    *count = 0;
    size_t slots = header->draws < PAGE_RECENT_DRAWS ? header->draws + 1 : PAGE_RECENT_DRAWS;
    TRY(copy_out(fd, offsetof(struct page, recent), draws, slots * sizeof *draws));
    for (size_t slot = 0; slot < slots; slot++) {
        const struct page_draw *draw = &draws[slot];
        if (draw->serial != 0 && draw->serial % PAGE_RECENT_DRAWS == slot &&
            draw->point.stream < header->stream_count && is_whole(draw))
            draws[(*count)++] = *draw;
    }
    qsort(draws, *count, sizeof *draws, compare_serials);
    return SEEDD_OK;
}

seedd_status page_read_latest(int fd, const struct page_header *header, struct page_draw *draw) {
    size_t slot = header->draws % PAGE_RECENT_DRAWS;
    TRY(copy_out(fd, offsetof(struct page, recent) + slot * sizeof *draw, draw, sizeof *draw));
    if (!is_whole(draw) || draw->point.stream >= header->stream_count)
        draw->serial = 0;
    return SEEDD_OK;
}

seedd_status page_read_rows(int fd, const struct page_header *header,
                            struct page_row_span spans[static PAGE_ROW_SPANS + 1], size_t *count) {
    struct page_header later;
    TRY(page_read_header(fd, &later));
    *count = later.row_span_count;
    TRY(copy_out(fd, offsetof(struct page, row_spans), spans, *count * sizeof *spans));
    /* Otherwise that step has ended since, and is among the spans. */
    if (later.open_rows.step == header->open_rows.step && header->open_rows.steps > 0)
        spans[(*count)++] = header->open_rows;
    return SEEDD_OK;
}

seedd_status page_read_marks(int fd, const struct page_header *header, uint32_t first,
                             uint32_t count, struct page_mark *marks) {
    if ((uint64_t)first + count > header->mark_count)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the page has only %u marks", header->mark_count);
    TRY(copy_out(fd, offsetof(struct page, marks) + first * sizeof *marks, marks,
                 count * sizeof *marks));
    for (uint32_t at = 0; at < count; at++) {
        if (marks[at].point.count == 0)
            return FAIL(SEEDD_ERROR_PROTOCOL, "mark %u of the page is damaged", first + at);
    }
    return SEEDD_OK;
}
