/* Linked into the emulated demo. Using the stand-in NCCL loads it before the ranks are forked,
 * which they need in order to meet in it. */
#include <stdio.h>

#include "tests/standin/nccl.h"

__attribute__((destructor)) static void report(void) {
    printf("NCCL communicators: %d\n", standin_nccl->ids);
}
