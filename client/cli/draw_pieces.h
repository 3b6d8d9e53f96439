/* Draws and writes an order piece by piece, so that memory does not grow with the output. */
#pragma once

#include "client/cli/draw_order.h"

seedd_status pieces_write(const struct order *order);
