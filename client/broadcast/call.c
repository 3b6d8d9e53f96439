#include "client/broadcast/call.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "client/job/wait.h"
#include "client/options.h"
#include "proto/text.h"

/* Ranks reach a deadline at about the same time. This lets them still tell each other why. */
#define GRACE_SECONDS 0.5

enum {
    FORMAT_VERSION = 1,
    FIRST_PAUSE_NANOSECONDS = 10000,
    LONGEST_PAUSE_NANOSECONDS = 1000000
};

/* Precedes each part. After a status other than SEEDD_OK, the rest is its message. */
struct envelope {
    uint8_t version;
    uint8_t status;
};

static seedd_status read_options(struct call *call, const seedd_broadcast_options *given) {
    static const char *const default_axes[] = {"dp"};
    seedd_broadcast_options *options = &call->options;
    TRY(options_read(given, options, sizeof *options));
    if (options->bytes_sent)
        *options->bytes_sent = 0;
    if (!options->over && options->over_count > 0)
        return FAIL(SEEDD_ERROR_ARGUMENT, "over is NULL, but over_count is %zu",
                    options->over_count);
    TRY(group_create(call->job, options->over ? options->over : default_axes,
                     options->over ? options->over_count : 1, &call->group));
    if (!(options->timeout >= 0))
        return FAIL(SEEDD_ERROR_ARGUMENT, "the timeout is %g seconds", options->timeout);
    call->deadline = exchange_deadline(call->job, options->timeout);
    return SEEDD_OK;
}

seedd_status call_begin(struct call *call, seedd_job *job, const char *purpose,
                        const seedd_broadcast_options *options) {
    *call = (struct call){.job = job, .purpose = purpose};
    if (!job)
        return FAIL(SEEDD_ERROR_ARGUMENT, "the job is NULL");
    call->deadline = exchange_deadline(job, 0);
    seedd_status status = read_options(call, options);
    size_t axis_count = 0;
    const seedd_axis *mesh = seedd_job_mesh(job, &axis_count);
    /* With one axis there is no doubt who is waiting for this rank, whatever it asked for. */
    if (!call->group.ranks && axis_count == 1)
        TRY(group_create(job, &mesh->name, 1, &call->group));
    return call->options.refusal ? FAIL(SEEDD_ERROR_ARGUMENT, "%s", call->options.refusal) : status;
}

static bool parts_equal(struct exchange_part a, struct exchange_part b) {
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static seedd_status adopt_failure(const struct call *call, const struct exchange_part *parts,
                                  int32_t position) {
    const struct envelope *envelope = parts[position].data;
    const char *message = (const char *)(envelope + 1);
    int length = (int)MIN(parts[position].size - sizeof *envelope, LIMIT_MESSAGE_BYTES);
    for (int32_t other = 0; other < call->group.size; other++) {
        if (!parts_equal(parts[other], parts[position]))
            return FAIL((seedd_status)envelope->status, "rank %d: %.*s", call_rank(call, position),
                        length, message);
    }
    return FAIL((seedd_status)envelope->status, "%.*s", length, message);
}

/* A rank that has failed reports its own failure, and any other rank the first one. */
static seedd_status open_envelopes(const struct call *call, struct exchange_part *parts) {
    int32_t failed = -1;
    for (int32_t position = 0; position < call->group.size; position++) {
        const struct envelope *envelope = parts[position].data;
        if (parts[position].size < sizeof *envelope || envelope->version != FORMAT_VERSION)
            return FAIL(SEEDD_ERROR_PROTOCOL, "rank %d runs another version of libseedd",
                        call_rank(call, position));
        if (envelope->status != SEEDD_OK && (failed < 0 || position == call->group.position))
            failed = position;
    }
    if (failed >= 0)
        return adopt_failure(call, parts, failed);
    for (int32_t position = 0; position < call->group.size; position++) {
        parts[position].data = (const struct envelope *)parts[position].data + 1;
        parts[position].size -= sizeof(struct envelope);
    }
    return SEEDD_OK;
}

static seedd_status send_envelope(struct call *call, seedd_status carried,
                                  struct exchange_part mine, int descriptor,
                                  struct exchange_result *result) {
    struct envelope *envelope = malloc(sizeof *envelope + mine.size);
    if (!envelope)
        return OUT_OF_MEMORY();
    *envelope = (struct envelope){FORMAT_VERSION, (uint8_t)carried};
    if (mine.size > 0)
        memcpy(envelope + 1, mine.data, mine.size);
    double deadline = carried == SEEDD_ERROR_INTERRUPTED ? 0 : call->deadline;
    seedd_status status =
        exchange_gather(call->job, &call->group, call->purpose,
                        (struct exchange_part){envelope, sizeof *envelope + mine.size}, descriptor,
                        fmax(deadline, wait_now() + GRACE_SECONDS), result);
    free(envelope);
    call->ended = status != SEEDD_OK;
    return status;
}

seedd_status call_gather(struct call *call, struct exchange_part mine, int descriptor,
                         struct exchange_result *result) {
    TRY(send_envelope(call, SEEDD_OK, mine, descriptor, result));
    seedd_status status = open_envelopes(call, result->parts);
    if (status != SEEDD_OK) {
        call->ended = true;
        exchange_release(result);
    }
    return status;
}

static seedd_status share_failure(struct call *call, seedd_status status, const char *message) {
    struct exchange_result result;
    seedd_status shared =
        send_envelope(call, status, (struct exchange_part){message, strlen(message)}, -1, &result);
    if (shared == SEEDD_OK) {
        status = open_envelopes(call, result.parts);
        exchange_release(&result);
        return status;
    }
    /* NCCL can see a rank's death before the daemon does, but cannot name the rank. */
    if (shared == SEEDD_ERROR_PEER_LOST && status == SEEDD_ERROR_DEVICE)
        return FAIL(shared, "%s (%s)", seedd_error_message(), message);
    if (status == SEEDD_ERROR_TIMEOUT)
        return FAIL(status, "%s: %s", message, seedd_error_message());
    return FAIL(status, "%s", message);
}

seedd_status call_end(struct call *call, seedd_status status) {
    if (call->group.size > 1 && status == SEEDD_OK)
        status = call_wait_together(call, "the call", nullptr, nullptr);
    if (status != SEEDD_OK && !call->ended) {
        /* Names of tensors may hold any character. */
        struct text message = {};
        text_append_escaped(&message, seedd_error_message());
        status = call->group.size > 1 ? share_failure(call, status, message.bytes)
                                      : FAIL(status, "%s", message.bytes);
    }
    group_release(&call->group);
    return status;
}

static seedd_status fail_unfinished(const char *work, const int32_t *ranks, size_t count) {
    struct text late = {};
    text_append_ranks(&late, ranks, count);
    return FAIL(SEEDD_ERROR_TIMEOUT, "%s did not finish on %s before the deadline", work,
                late.bytes);
}

static seedd_status report_progress(struct call *call, const char *work, bool done,
                                    bool *all_done) {
    /* A gather that the others answer at once never asks whether the caller wants to stop. */
    if (!done)
        TRY(exchange_check_peers(call->job, &call->group));
    int32_t *busy = calloc((size_t)call->group.size, sizeof *busy);
    if (!busy)
        return OUT_OF_MEMORY();
    size_t count = 0;
    struct exchange_result result;
    seedd_status status = call_gather(call, (struct exchange_part){"", done ? 0 : 1}, -1, &result);
    for (int32_t position = 0; status == SEEDD_OK && position < call->group.size; position++) {
        if (result.parts[position].size > 0)
            busy[count++] = call_rank(call, position);
    }
    if (status == SEEDD_OK)
        exchange_release(&result);
    if (count > 0 && wait_now() >= call->deadline)
        status = fail_unfinished(work, busy, count);
    *all_done = count == 0;
    free(busy);
    return status;
}

seedd_status call_report_stall(struct call *call) {
    bool all_done = false;
    return report_progress(call, "the transfer", false, &all_done);
}

/* Neither CUDA nor NCCL offers a wait with a timeout. */
static seedd_status poll_briefly(call_condition *condition, void *context, bool *met) {
    double end = wait_now() + CALL_STALL_SECONDS;
    struct timespec pause = {.tv_nsec = FIRST_PAUSE_NANOSECONDS};
    for (;; pause.tv_nsec = MIN(2 * pause.tv_nsec, LONGEST_PAUSE_NANOSECONDS)) {
        TRY(condition(context, met));
        if (*met || wait_now() >= end)
            return SEEDD_OK;
        nanosleep(&pause, nullptr);
    }
}

seedd_status call_wait_together(struct call *call, const char *work, call_condition *condition,
                                void *context) {
    bool met = !condition;
    for (bool all_done = false; !all_done;) {
        if (!met)
            TRY(poll_briefly(condition, context, &met));
        TRY(report_progress(call, work, met, &all_done));
    }
    return SEEDD_OK;
}

seedd_status call_wait_reporting(struct call *call, const char *work, call_condition *condition,
                                 void *context) {
    for (bool met = false, all_done = false;;) {
        TRY(poll_briefly(condition, context, &met));
        if (met)
            return SEEDD_OK;
        TRY(report_progress(call, work, false, &all_done));
    }
}

seedd_status call_wait_alone(struct call *call, const char *work, call_condition *condition,
                             void *context) {
    for (bool met = false;;) {
        TRY(poll_briefly(condition, context, &met));
        if (met)
            return SEEDD_OK;
        TRY(exchange_check_peers(call->job, &call->group));
        if (wait_now() >= call->deadline)
            return fail_unfinished(work, &call->group.ranks[call->group.position], 1);
    }
}
