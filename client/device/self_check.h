/* Compares small draws on the current GPU with the CPU's, on a stream of its own. It is safe while
 * any stream captures a graph. It needs the default floating-point modes. */
#pragma once

#include <stdint.h>

#include <seedd/status.h>

/* A few kernels, at the first use of GPU `index`. After a mismatch, every call refuses that GPU. */
seedd_status self_check_once(int32_t index);

/* Every draw kernel. `kernels` receives how many there were. */
seedd_status self_check_all(int32_t index, int *kernels);
