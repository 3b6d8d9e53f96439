#include "client/options.h"

#include <string.h>

#include "proto/error.h"

enum {
    LARGEST_OPTIONS_BYTES = 4096
};

seedd_status options_read(const void *given, void *options, size_t size) {
    memset(options, 0, size);
    if (!given)
        return SEEDD_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size <= sizeof(size_t) || given_size > LARGEST_OPTIONS_BYTES)
        return FAIL(SEEDD_ERROR_ARGUMENT, "options.size is %zu: set it to the size of the struct",
                    given_size);
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i])
            return FAIL(SEEDD_ERROR_UNSUPPORTED,
                        "the options set a field that libseedd " SEEDD_VERSION " does not know");
    }
    memcpy(options, given, given_size < size ? given_size : size);
    return SEEDD_OK;
}
