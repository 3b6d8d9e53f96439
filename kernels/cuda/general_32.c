#define REAL_BITS 32
#include "kernels/cuda/general.h"
