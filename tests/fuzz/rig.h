/* The daemon's connections, job logic and database inside the fuzzer, with socket pairs as clients.
 * Every reply must parse, and an input must leave nothing charged and no descriptor open. */
#pragma once

#include "proto/frame.h"
#include "proto/wire.pb-c.h"

enum {
    RIG_CLIENTS = 4 /* the last one has the admin socket */
};

/* Each of these connects and greets if need be, and returns once the daemon has done what it can.
 */
void rig_send(int client, const void *message, size_t bytes, const struct frame_extras *extras);
void rig_ask(int client, Wire__Request__BodyCase kind, void *body, int descriptor);
void rig_join(int client, int32_t rank, int32_t world_size, bool replace);
void rig_hang_up(int client);

/* Closes every connection as a shutdown does. */
void rig_restart(void);

/* A sound page with two streams that have drawn. The caller closes it. */
int rig_make_page(void);

void rig_begin(void);
void rig_end(void);
