#pragma once

#include "client/draw/request.h"
#include "proto/error.h"

/* Runs a request on its engine and device. A refusal takes no offset. */
seedd_status draw_run(seedd_generator *generator, const struct draw_request *request);
