#pragma once

#include "proto/page.h"
#include "proto/wire.pb-c.h"

/* Summarises a checked page, with at most `listed` streams. The result is valid until the next
 * call. A page that has been scribbled on gives what could be read, and a fault. */
Wire__Activity *activity_read(int page, uint32_t listed);

/* The result borrows the shape. */
Wire__Draw activity_describe_draw(struct page_draw *draw);
