/* The one table of error codes for the library, the wire and seedctl. */
#ifndef SEEDD_STATUS_H
#define SEEDD_STATUS_H

#ifdef __cplusplus
extern "C" {
#endif

/* Numbers are stable: new codes go at the end. */
#define SEEDD_STATUS_TABLE(X)                                                                      \
    X(OK, 0, "ok")                                                                                 \
    X(ERROR_ARGUMENT, 1, "invalid argument")                                                       \
    X(ERROR_UNSUPPORTED, 2, "unsupported")                                                         \
    X(ERROR_MEMORY, 3, "out of memory")                                                            \
    X(ERROR_SYSTEM, 4, "system call failed")                                                       \
    X(ERROR_DAEMON, 5, "daemon unreachable")                                                       \
    X(ERROR_PROTOCOL, 6, "protocol error")                                                         \
    X(ERROR_TIMEOUT, 7, "deadline passed")                                                         \
    X(ERROR_MISMATCH, 8, "ranks disagree")                                                         \
    X(ERROR_PEER_LOST, 9, "rank lost")                                                             \
    X(ERROR_STATE, 10, "bad saved state")                                                          \
    X(ERROR_EXHAUSTED, 11, "offsets used up")                                                      \
    X(ERROR_LIMIT, 12, "limit exceeded")                                                           \
    X(ERROR_DENIED, 13, "permission denied")                                                       \
    X(ERROR_NOT_FOUND, 14, "not found")                                                            \
    X(ERROR_STORAGE, 15, "storage failed")                                                         \
    X(ERROR_DEVICE, 16, "device error")                                                            \
    X(ERROR_FORKED, 17, "handle inherited through fork")                                           \
    X(ERROR_INTERRUPTED, 18, "interrupted")

typedef enum seedd_status {
#define SEEDD_STATUS_ENUMERATOR(name, number, text) SEEDD_##name = (number),
    SEEDD_STATUS_TABLE(SEEDD_STATUS_ENUMERATOR)
#undef SEEDD_STATUS_ENUMERATOR
} seedd_status;

/* A few fixed words for a code. Never NULL. */
const char *seedd_status_text(seedd_status status);

/* The cause of this thread's latest failure, valid until its next one. Never NULL. */
const char *seedd_error_message(void);

#ifdef __cplusplus
}
#endif

#endif
