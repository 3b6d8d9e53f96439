#include <dlfcn.h>

#include "client/broadcast/nccl_library.h"
#include "client/cli/ask.h"
#include "client/cli/output.h"
#include "client/device/device.h"
#include "client/device/runtime.h"
#include "client/device/self_check.h"
#include "client/job/endpoint.h"
#include "kernels/cpu/isa.h"
#include "proto/error.h"
#include "proto/text.h"

enum state {
    STATE_OK,
    STATE_ABSENT, /* seedd works without it */
    STATE_FAILED
};

struct report {
    json_t *checks;
    int failures;
};

static void note(struct report *report, const char *check, enum state state, const char *detail) {
    static const char *const states[] = {"ok", "absent", "failed"};
    report->failures += state == STATE_FAILED;
    json_array_append_new(report->checks, json_pack("{s:s, s:s, s:o}", "check", check, "state",
                                                    states[state], "detail", output_text(detail)));
}

/* Each examination describes what it found, or fails with the reason. */
static void note_result(struct report *report, const char *check, seedd_status status,
                        enum state on_failure, const struct text *found) {
    if (status == SEEDD_OK)
        note(report, check, STATE_OK, found->bytes);
    else
        note(report, check, on_failure, seedd_error_message());
}

static void examine_cpu(struct report *report) {
    if (isa_selected() == ISA_COUNT)
        note(report, "cpu", STATE_FAILED, "SEEDD_ISA names no instruction set that this CPU runs");
    else
        note(report, "cpu", STATE_OK, isa_name(isa_selected()));
}

static void examine_daemon(struct report *report, const struct invocation *invocation) {
    Wire__Request request = REQUEST(STATUS, status, &(Wire__Empty)WIRE__EMPTY__INIT);
    Wire__Reply *reply = nullptr;
    struct endpoint endpoint = {};
    struct text found = {};
    seedd_status status = endpoint_choose(invocation->socket, &endpoint);
    if (status == SEEDD_OK)
        status = ask_daemon(invocation, &request, WIRE__REPLY__BODY_STATUS, &reply);
    if (status == SEEDD_OK) {
        text_append(&found, "version %s at %s", reply->status->version, endpoint.path);
        message_free(reply);
    }
    if (status == SEEDD_ERROR_DAEMON && endpoint.kind == ENDPOINT_PRIVATE)
        note(report, "daemon", STATE_ABSENT, "the first job starts a private one");
    else
        note_result(report, "daemon", status, STATE_FAILED, &found);
}

/* Returns the number of GPUs. */
static int examine_driver(struct report *report) {
    int version = 0;
    int gpus = 0;
    cudaDriverGetVersion(&version);
    cudaError_t error = cudaGetDeviceCount(&gpus);
    struct text found = {};
    text_append(&found, "CUDA %d.%d", version / 1000, version % 1000 / 10);
    /* A driver that is there but of no use to seedd is a fault. */
    enum state on_failure =
        version == 0 || error == cudaErrorNoDevice ? STATE_ABSENT : STATE_FAILED;
    note_result(report, "driver", runtime_status(error, "use a GPU"), on_failure, &found);
    return error == cudaSuccess ? gpus : 0;
}

static void examine_gpu(struct report *report, int index) {
    void *previous = nullptr;
    int kernels = 0;
    seedd_status status = device_enter(index, &previous);
    if (status == SEEDD_OK) {
        status = self_check_all(index, &kernels);
        device_leave(previous);
    }
    int major = 0;
    int minor = 0;
    cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index);
    cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index);
    struct text check = {};
    struct text found = {};
    text_append(&check, "gpu %d", index);
    text_append(&found, "sm_%d%d: all %d draw kernels equal the CPU", major, minor, kernels);
    note_result(report, check.bytes, status, STATE_FAILED, &found);
}

static void examine_nccl(struct report *report) {
    struct nccl nccl;
    struct text found = {};
    int version = 0;
    seedd_status status = nccl_load(&nccl);
    Dl_info library;
    if (status == SEEDD_OK && dladdr(nccl.Broadcast, &library)) {
        int (*get_version)(int *) = dlsym(dlopen(library.dli_fname, RTLD_NOW), "ncclGetVersion");
        if (get_version && get_version(&version) == NCCL_SUCCESS)
            text_append(&found, "version %d.%d.%d at ", version / 10000, version / 100 % 100,
                        version % 100);
        text_append(&found, "%s", library.dli_fname);
    }
    note_result(report, "nccl", status, STATE_ABSENT, &found);
}

static seedd_status run(struct invocation *invocation) {
    invocation_next_option(invocation, nullptr);
    TRY(invocation_arguments(invocation, 0, nullptr));
    struct report report = {json_array(), 0};
    examine_cpu(&report);
    examine_daemon(&report, invocation);
    for (int index = 0, gpus = examine_driver(&report); index < gpus; index++)
        examine_gpu(&report, index);
    examine_nccl(&report);
    if (invocation->json)
        output_print_json(report.checks);
    else
        output_print_table(report.checks, (const char *[]){"check", "state", "detail", nullptr});
    json_decref(report.checks);
    if (report.failures > 0)
        return FAIL(SEEDD_ERROR_DEVICE, "%d of the checks failed", report.failures);
    return SEEDD_OK;
}

const struct command doctor_command = {
    "doctor", "", "Check the daemon, the driver, NCCL and every kernel on every GPU",
    "A part that is absent is no failure: seedd works without it.\n\n", run};
