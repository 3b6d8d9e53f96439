/* For the files that call the CUDA runtime themselves. */
#pragma once

#include <cuda_runtime_api.h>

#include <seedd/status.h>

/* SEEDD_OK, or a failure whose message is "cannot `action`: " and the runtime's reason. */
seedd_status runtime_status(cudaError_t error, const char *action);
