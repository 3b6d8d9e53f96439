#pragma once

#include "proto/wire.pb-c.h"

/* Summarises a checked page. The result is valid until the next call. A page that has been
 * scribbled on gives what could be read, and a fault. */
Wire__Activity *activity_read(int page);
