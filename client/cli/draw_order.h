/* What the command line of `seedctl draw` asks for. */
#pragma once

#include "client/cli/commands.h"
#include "client/cli/draw_box.h"
#include "client/cli/draw_format.h"
#include "client/cli/draw_kinds.h"

struct order {
    const struct kind *kind;
    union number parameters[PARAMETER_COUNT];
    seedd_dtype dtype;
    seedd_generator *generator;
    uint64_t offset;
    struct box box;
    enum format format;
    const char *path; /* NULL: standard output */
    bool endless;
};

/* Free the order also after a failure. */
seedd_status order_read(struct order *order, struct invocation *invocation);
void order_free(struct order *order);
