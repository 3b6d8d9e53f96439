#include "daemon/jobs/marks.h"

#include <inttypes.h>

#include "proto/error.h"

const struct mark_store *mark_store = &database_marks;

seedd_status mark_call_place(struct mark_call *call, uint64_t mark) {
    uint64_t left = UINT64_MAX - mark;
    if (call->least > left)
        return FAIL(SEEDD_ERROR_EXHAUSTED,
                    "the lease \"%s\" of job \"%s\" has only %" PRIu64
                    " offsets left: use another lease name",
                    call->lease, call->job, left);
    call->first = mark;
    call->end = mark + (call->most < left ? call->most : left);
    return SEEDD_OK;
}
