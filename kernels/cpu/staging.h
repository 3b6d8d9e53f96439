/* Moves a batch's elements between the tensors and its staging buffers, which are in slot order. */
#pragma once

#include "kernels/cpu/batch.h"

void staging_load(struct batch *batch);
void staging_store(struct batch *batch);
