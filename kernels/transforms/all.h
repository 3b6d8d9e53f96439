/* The transforms of this precision, and VARIANTS, their list. */
#pragma once

#include "kernels/transforms/exponential.h"
#include "kernels/transforms/mask.h"
#include "kernels/transforms/normal.h"
#include "kernels/transforms/uniform.h"

#if REAL_BITS == 32
#include "kernels/transforms/integer.h"
#include "kernels/transforms/permutation.h"
#include "kernels/transforms/trunc_central.h"
#define VARIANTS VARIANTS_32
#else
#include "kernels/transforms/trunc_anywhere.h"
#define VARIANTS VARIANTS_64
#endif
