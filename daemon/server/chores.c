/* Work that is done a little in each turn of the loop. */
#include <uv.h>

#include "daemon/jobs/archive.h"

static void on_turn(uv_idle_t *idle) {
    if (!archive_continue())
        uv_idle_stop(idle);
}

void archive_schedule(void) {
    static uv_idle_t idle;
    if (!idle.loop)
        uv_idle_init(uv_default_loop(), &idle);
    uv_idle_start(&idle, on_turn);
}
