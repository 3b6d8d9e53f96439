#include "proto/socket_path.h"

#include <string.h>

#include "proto/error.h"

seedd_status socket_path_address(const char *path, struct sockaddr_un *address) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length == 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the socket path is empty");
    if (length >= sizeof address->sun_path)
        return FAIL(SEEDD_ERROR_ARGUMENT,
                    "the socket path is too long: %zu bytes, and the limit is %zu: %s", length,
                    sizeof address->sun_path - 1, path);
    memcpy(address->sun_path, path, length);
    return SEEDD_OK;
}
