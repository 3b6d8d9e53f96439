#define REAL_BITS 32
#include "kernels/cuda/dense.h"
