#include "client/device/draw.h"

#include "client/device/device.h"
#include "proto/error.h"

seedd_status device_check_draw(const struct draw_request *request) {
    if (request->out_extent.elements == 0)
        return SEEDD_OK;
    return device_check_pointer(request->out->data, request->out->device, "out");
}

seedd_status device_draw(const struct draw_plan *plan, const struct draw_request *request) {
    return FAIL(SEEDD_ERROR_UNSUPPORTED, "%s has no kernel for GPU %d", kind_name(plan->kind),
                request->out->device.index);
}
