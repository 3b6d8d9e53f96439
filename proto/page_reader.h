/* Reads a page whose writer may be busy, dead or hostile. It copies with pread and maps nothing, so
 * it cannot fault, block, or make the kernel allocate memory that the rank never wrote. What it
 * returns is in range, but only as true as the rank is honest. A page that breaks the layout gives
 * SEEDD_ERROR_PROTOCOL. */
#pragma once

#include <stddef.h>

#include <seedd/status.h>

#include "proto/page.h"

/* Accepts only a memfd of the right size and version, sealed against resizing. Call it once, before
 * the others. */
seedd_status page_check(int fd);

seedd_status page_read_header(int fd, struct page_header *header);

/* `index` is below the header's stream_count. The name is valid as proto/name.h says, but may hold
 * control characters. `stream->last.serial` is 0 if there is no whole record of a draw. */
seedd_status page_read_stream(int fd, uint32_t index, struct page_stream *stream,
                              char name[static LIMIT_NAME_BYTES + 1]);

/* Streams below the header's stream_count, in few system calls. Their `last` is unchecked, and not
 * to be used. */
typedef seedd_status page_visitor(const struct page_stream *stream, char *name, void *context);
seedd_status page_visit_streams(int fd, uint32_t first, uint32_t end, page_visitor *visit,
                                void *context);

/* The rank's latest draws on the header's streams, oldest first. A busy rank may leave gaps. */
seedd_status page_read_recent(int fd, const struct page_header *header,
                              struct page_draw draws[static PAGE_RECENT_DRAWS], size_t *count);

/* The rank's latest draw. Its serial is 0 if there is no whole record of it. */
seedd_status page_read_latest(int fd, const struct page_header *header, struct page_draw *draw);

/* The rank's row spans in time order, up to at least the header's step. */
seedd_status page_read_rows(int fd, const struct page_header *header,
                            struct page_row_span spans[static PAGE_ROW_SPANS + 1], size_t *count);

/* `count` marks from `first` on, all below the header's mark_count. */
seedd_status page_read_marks(int fd, const struct page_header *header, uint32_t first,
                             uint32_t count, struct page_mark *marks);
