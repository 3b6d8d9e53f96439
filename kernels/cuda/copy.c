#include "kernels/cuda/copy.h"

#include "kernels/cuda/kernel.h"

GPU_FUNCTION void copy_unit(void *to, const void *from, uint32_t bytes) {
    if (bytes == 16)
        *(gpu_wide *)to = *(const gpu_wide *)from;
    else if (bytes == 8)
        *(uint64_t *)to = *(const uint64_t *)from;
    else if (bytes == 4)
        *(uint32_t *)to = *(const uint32_t *)from;
    else if (bytes == 2)
        *(uint16_t *)to = *(const uint16_t *)from;
    else
        *(uint8_t *)to = *(const uint8_t *)from;
}

GPU_KERNEL(gpu_copy, struct copy_params) {
    for (uint64_t unit = thread.index; unit < params->units; unit += thread.count) {
        char *strided = params->strided;
        uint64_t rest = unit;
        GPU_NO_UNROLL
        for (int axis = 0; axis < params->axes; axis++) {
            uint64_t outer = gpu_divide(rest, &params->lengths[axis]);
            uint64_t coordinate = rest - outer * params->lengths[axis].value;
            strided += (int64_t)coordinate * params->byte_strides[axis];
            rest = outer;
        }
        char *packed = params->packed + unit * params->unit_bytes;
        copy_unit(params->to_packed ? packed : strided, params->to_packed ? strided : packed,
                  params->unit_bytes);
    }
}
