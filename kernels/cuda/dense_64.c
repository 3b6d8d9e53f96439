#define REAL_BITS 64
#include "kernels/cuda/dense.h"
