#include "client/broadcast/nccl_library.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "proto/error.h"

#define SYMBOL(name) {"nccl" #name, offsetof(struct nccl, name)}

static const struct {
    const char *name;
    size_t offset;
} symbols[] = {
    SYMBOL(GetUniqueId),    SYMBOL(CommInitRankConfig),
    SYMBOL(CommAbort),      SYMBOL(CommGetAsyncError),
    SYMBOL(CommCount),      SYMBOL(CommUserRank),
    SYMBOL(CommCuDevice),   SYMBOL(GroupStart),
    SYMBOL(GroupEnd),       SYMBOL(Broadcast),
    SYMBOL(Send),           SYMBOL(Recv),
    SYMBOL(GetErrorString), SYMBOL(GetLastError),
};

seedd_status nccl_load(struct nccl *nccl) {
    /* A copy that the process already has, such as PyTorch's, answers to this name before any
     * search. It is never closed, because communicators outlive the call. */
    void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(SEEDD_ERROR_UNSUPPORTED,
                    "sending device tensors needs NCCL: install it, or add its folder to "
                    "LD_LIBRARY_PATH (%s)",
                    dlerror());
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function)
            return FAIL(SEEDD_ERROR_UNSUPPORTED,
                        "libnccl.so.2 has no %s: NCCL 2.14 or later is needed", symbols[i].name);
        memcpy((char *)nccl + symbols[i].offset, &function, sizeof function);
    }
    return SEEDD_OK;
}

seedd_status nccl_check(const struct nccl *nccl, int result, const char *step) {
    if (result == NCCL_SUCCESS || result == NCCL_IN_PROGRESS)
        return SEEDD_OK;
    const char *detail = nccl->GetLastError(nullptr);
    return FAIL(SEEDD_ERROR_DEVICE, "NCCL failed %s: %s%s%s", step, nccl->GetErrorString(result),
                *detail ? ": " : "", detail);
}

struct nccl_config nccl_nonblocking_config(void) {
    return (struct nccl_config){.size = sizeof(struct nccl_config),
                                .magic = 0xCAFEBEEF,
                                .version = 21700,
                                .blocking = 0,
                                .cluster_size = INT_MIN, /* NCCL's "not set" */
                                .min_blocks = INT_MIN,
                                .max_blocks = INT_MIN};
}
